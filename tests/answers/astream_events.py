from collections import Counter

from tests.answers.astream_events_messages import by_search, slices
from tests.catalogue import harmless, right, wrong

for exercise in ("watch_run", "audit_turn"):
    harmless(
        exercise,
        "async for event in graph.astream_events(inputs, config, version='v2'): => "
        "async for event in graph.astream_events(inputs, config):",
        "v2 is the default",
    )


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


def innermost_tool(event, earlier):
    tools = [e for e in earlier if e["event"] == "on_tool_start"]
    return next((e["name"] for e in tools if e["run_id"] in event["parent_ids"]), None)


async def audit(
    graph,
    text,
    config,
    tool_of=innermost_tool,
    new=by_search,
    names=("audit",),
    kind="on_custom_event",
):
    before = graph.get_state(config).values.get("messages", [])
    events = [e async for e in graph.astream_events({"messages": text}, config, version="v2")]
    tokens = Counter()
    for index, event in enumerate(events):
        if event["event"] == "on_chat_model_end":
            spender = tool_of(event, events[:index]) or event["metadata"]["langgraph_node"]
            tokens[spender] += event["data"]["output"].usage_metadata["total_tokens"]
    return {
        "messages": new(before, graph.get_state(config).values["messages"]),
        "notes": [e["data"] for e in events if e["name"] in names and e["event"].startswith(kind)],
        "tokens": tokens,
    }


@right("audit_turn")
async def from_a_list_of_events(graph, text, config):
    return await audit(graph, text, config)


@wrong("audit_turn", "old messages were removed")
async def slices_the_thread(graph, text, config):
    return await audit(graph, text, config, new=slices)


@wrong("audit_turn", "and of no others")
async def every_custom_event(graph, text, config):
    return await audit(graph, text, config, names=("audit", "progress"))


@wrong("audit_turn", "not just the last")
async def by_node_alone(graph, text, config):
    return await audit(graph, text, config, tool_of=lambda event, earlier: None)


@wrong("audit_turn", "Two tools ran at once")
async def latest_tool(graph, text, config):
    def tool_of(event, earlier):
        started = [e["name"] for e in earlier if e["event"] == "on_tool_start"]
        return innermost_tool(event, earlier) and started[-1]

    return await audit(graph, text, config, tool_of=tool_of)


@wrong("audit_turn", "A new thread has no messages key")
async def assumes_an_old_thread(graph, text, config):
    return graph.get_state(config).values["messages"]


@wrong("audit_turn", "kind as well as its name")
async def notes_by_name_alone(graph, text, config):
    return await audit(graph, text, config, kind="on_")
