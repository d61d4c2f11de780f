from langchain_core.messages import AIMessageChunk

from tests.catalogue import right, wrong


@right("stream_turn")
async def old_format(graph, inputs, read=lambda chunk: chunk.text):
    states = []
    async for item in graph.astream(inputs, stream_mode=["values", "custom", "tools", "messages"]):
        match item:
            case "values", state:
                states.append(state)
            case "custom", {"progress": text}:
                yield ["status", text]
            case "tools", {"event": "tool-started", "tool_name": name}:
                yield ["status", "Running " + name]
            case "messages", (chunk, {"langgraph_node": "agent"}) if chunk.text:
                yield ["token", read(chunk)]
    yield ["done", states[-1]]


@wrong("stream_turn", "Yield in the loop")
async def collects_first(graph, inputs):
    for pair in [pair async for pair in old_format(graph, inputs)]:
        yield pair


@wrong("stream_turn", "Run the graph once")
async def invokes_for_the_state(graph, inputs):
    async for kind, value in old_format(graph, inputs):
        yield kind, await graph.ainvoke(inputs) if kind == "done" else value


@wrong("stream_turn", "Use the tools mode")
async def status_from_updates(graph, inputs):
    async for mode, data in graph.astream(inputs, stream_mode=["updates", "custom"]):
        if mode == "updates" and "tools" in data:
            yield "status", f"Running {data['tools']['messages'][0].name}"
        elif isinstance(data, dict) and "progress" in data:
            yield "status", data["progress"]


@wrong("stream_turn", "another node")
async def any_node(graph, inputs):
    async for message, _ in graph.astream(inputs, stream_mode="messages"):
        if message.text:
            yield "token", message.text


@wrong("stream_turn", "Pass over them")
async def trusts_custom_data(graph, inputs):
    async for data in graph.astream(inputs, stream_mode="custom"):
        yield "status", data["progress"]


@wrong("stream_turn", "last values part")
async def last_update_as_state(graph, inputs):
    async for kind, value in old_format(graph, inputs):
        yield kind, {"notes": value["notes"]} if kind == "done" else value


@wrong("stream_turn", "has no yield")
async def returns_a_list(graph, inputs):
    return [pair async for pair in old_format(graph, inputs)]


@wrong("stream_turn", "fixed reply comes whole")
async def chunks_only(graph, inputs):
    async for message, metadata in graph.astream(inputs, stream_mode="messages"):
        is_token = isinstance(message, AIMessageChunk) and message.text
        if is_token and metadata["langgraph_node"] == "agent":
            yield "token", message.text


@wrong("stream_turn", "list of blocks")
def reads_content(graph, inputs):
    return old_format(graph, inputs, read=lambda chunk: chunk.content)


@wrong("stream_turn", "called twice")
async def never_repeats_a_status(graph, inputs):
    seen = []
    async for pair in old_format(graph, inputs):
        if pair[0] != "status" or pair not in seen:
            yield pair
        seen.append(pair)


@wrong("stream_turn", "Let the error through")
async def done_after_a_failure(graph, inputs):
    try:
        async for pair in old_format(graph, inputs):
            yield pair
    except Exception:
        yield "done", inputs


@wrong("stream_turn", "An empty progress text")
async def drops_an_empty_status(graph, inputs):
    async for pair in old_format(graph, inputs):
        if pair[1]:
            yield pair


@wrong("stream_turn", "A key of the inputs")
def passes_on_only_the_messages(graph, inputs):
    return old_format(graph, {"messages": inputs["messages"]})


@wrong("stream_turn", "same as the one before")
async def drops_a_repeated_token(graph, inputs):
    last = None
    async for pair in old_format(graph, inputs):
        if pair[0] != "token" or pair != last:
            yield pair
        last = pair


@wrong("stream_turn", "last values part")
async def ends_with_only_the_messages(graph, inputs):
    async for kind, value in old_format(graph, inputs):
        yield kind, {"messages": value["messages"]} if kind == "done" else value
