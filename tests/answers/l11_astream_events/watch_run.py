from contextlib import suppress

from tests.catalogue import harmless, right, wrong


async def ends(graph, inputs, config, on_event):
    events = [event async for event in graph.astream_events(inputs, config, version="v2")]
    for event in events:
        on_event(event)
    return [(e["name"], e["data"]["output"]) for e in events if e["event"] == "on_chain_end"]


@right("watch_run")
async def last_end(graph, inputs, config, on_event):
    return (await ends(graph, inputs, config, on_event))[-1][1]


@wrong("watch_run", "No event matched")
async def waits_for_graph_end(graph, inputs, config, on_event):
    async for event in graph.astream_events(inputs, config, version="v2"):
        if event["event"] == "on_graph_end":
            return event["data"]["output"]


@wrong("watch_run", "an inner graph's state")
async def by_default_name(graph, inputs, config, on_event):
    return dict(await ends(graph, inputs, config, on_event))["LangGraph"]


@wrong("watch_run", "never reached the graph")
async def drops_the_config(graph, inputs, config, on_event):
    return await last_end(graph, inputs, None, on_event)


@wrong("watch_run", "only once")
async def invokes_as_well(graph, inputs, config, on_event):
    await ends(graph, inputs, config, on_event)
    return await graph.ainvoke(inputs, config)


@wrong("watch_run", "given every event")
async def only_invokes(graph, inputs, config, on_event):
    return await graph.ainvoke(inputs, config)


@wrong("watch_run", "Pass all of it on")
async def passes_only_the_thread(graph, inputs, config, on_event):
    return await last_end(graph, inputs, {"configurable": config.get("configurable", {})}, on_event)


@wrong("watch_run", "without await")
async def awaits_the_listener(graph, inputs, config, on_event):
    async for event in graph.astream_events(inputs, config, version="v2"):
        await on_event(event)


@wrong("watch_run", "may have no checkpointer")
async def asks_the_checkpointer(graph, inputs, config, on_event):
    await ends(graph, inputs, config, on_event)
    return (await graph.aget_state(config)).values


harmless(
    "watch_run",
    "async for event in graph.astream_events(inputs, config, version='v2'): => "
    "async for event in graph.astream_events(inputs, config):",
    "v2 is the default",
)


@wrong("watch_run", "given every event")
async def keeps_back_custom_events(graph, inputs, config, on_event):
    def pass_on(event):
        if event["event"] != "on_custom_event":
            on_event(event)

    return await last_end(graph, inputs, config, pass_on)


@wrong("watch_run", "Pass all of it on")
async def sets_its_own_limit(graph, inputs, config, on_event):
    return await last_end(graph, inputs, config | {"recursion_limit": 100}, on_event)


@wrong("watch_run", "An error event does not end")
async def raises_at_an_error_event(graph, inputs, config, on_event):
    def pass_on(event):
        on_event(event)
        if event["event"].endswith("_error"):
            raise event["data"]["error"]

    return await last_end(graph, inputs, config, pass_on)


@wrong("watch_run", "no final state")
async def hides_a_failure(graph, inputs, config, on_event):
    with suppress(Exception):
        return await last_end(graph, inputs, config, on_event)
