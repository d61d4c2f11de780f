from collections import Counter

from tests.answers.l11_astream_events.new_messages import by_search, slices
from tests.catalogue import harmless, right, wrong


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
    field="total_tokens",
):
    before = (await graph.aget_state(config)).values.get("messages", [])
    events = [e async for e in graph.astream_events({"messages": text}, config, version="v2")]
    tokens = Counter()
    for index, event in enumerate(events):
        if event["event"] == "on_chat_model_end":
            spender = tool_of(event, events[:index]) or event["metadata"]["langgraph_node"]
            tokens[spender] += event["data"]["output"].usage_metadata[field]
    return {
        "messages": new(before, (await graph.aget_state(config)).values["messages"]),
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
    return await audit(graph, text, config, names=("audit", "audit_progress"))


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


harmless(
    "audit_turn",
    "async for event in graph.astream_events(inputs, config, version='v2'): => "
    "async for event in graph.astream_events(inputs, config):",
    "v2 is the default",
)


@wrong("audit_turn", "Two tools ran at once")
async def one_run_for_each_name(graph, text, config):
    def tool_of(event, earlier):
        runs = {e["name"]: e["run_id"] for e in earlier if e["event"] == "on_tool_start"}
        inside = (name for name, run in runs.items() if run in event["parent_ids"])
        return next(inside, innermost_tool(event, earlier) and "unknown")

    return await audit(graph, text, config, tool_of=tool_of)


@wrong("audit_turn", "Await aget_state")
async def blocks_to_read_the_thread(graph, text, config):
    before = graph.get_state(config).values.get("messages", [])
    return await audit(graph, text, config, new=lambda _, after: by_search(before, after))


@wrong("audit_turn", "has no end event")
async def knows_a_tool_by_its_end(graph, text, config):
    events = [e async for e in graph.astream_events({"messages": text}, config, version="v2")]
    tools = {e["run_id"]: e["name"] for e in events if e["event"] == "on_tool_end"}
    tokens = Counter()
    for event in (e for e in events if e["event"] == "on_chat_model_end"):
        inside = (tools[run] for run in event["parent_ids"] if run in tools)
        spender = next(inside, event["metadata"]["langgraph_node"])
        tokens[spender] += event["data"]["output"].usage_metadata["total_tokens"]
    return {"tokens": tokens}


@wrong("audit_turn", "and of no others")
async def drops_empty_notes(graph, text, config):
    record = await audit(graph, text, config)
    return record | {"notes": list(filter(None, record["notes"]))}


@wrong("audit_turn", "more than the thread")
async def keeps_only_the_thread(graph, text, config):
    thread = {"thread_id": config["configurable"]["thread_id"]}
    return await audit(graph, text, {"configurable": thread})


@wrong("audit_turn", "not just the last")
async def looks_two_parents_up(graph, text, config):
    def tool_of(event, earlier):
        return innermost_tool({"parent_ids": event["parent_ids"][-2:]}, earlier)

    return await audit(graph, text, config, tool_of)


@wrong("audit_turn", "only one of its runs")
async def counts_a_tools_last_run(graph, text, config):
    last_costs = {}

    def note(event, earlier):
        if name := innermost_tool(event, earlier):
            last_costs[name] = event["data"]["output"].usage_metadata["total_tokens"]
        return name

    record = await audit(graph, text, config, tool_of=note)
    return record | {"tokens": {**record["tokens"], **last_costs}}


@wrong("audit_turn", "only a part of each call's usage")
async def counts_only_the_output(graph, text, config):
    return await audit(graph, text, config, field="output_tokens")
