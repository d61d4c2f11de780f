import asyncio
from contextlib import suppress

from langchain_core.messages import AIMessage, AIMessageChunk

from tests.catalogue import harmless, right, wrong

harmless(
    "stream_answer",
    "async for event in graph.astream_events(inputs, version='v2'): => "
    "async for event in graph.astream_events(inputs):",
    "v2 is the default",
)


async def model_events(graph, inputs):
    async for event in graph.astream_events(inputs, version="v2", include_types=["chat_model"]):
        if event["event"] == "on_chat_model_stream":
            yield event, event["metadata"]["langgraph_node"], event["data"]["chunk"].text


@right("stream_answer")
def by_expression(graph, inputs, node):
    return (text async for _, at, text in model_events(graph, inputs) if text and at == node)


@right("stream_answer")
async def by_stream_mode(graph, inputs, node):
    async for message, metadata in graph.astream(inputs, stream_mode="messages"):
        is_token = isinstance(message, AIMessageChunk) and message.text
        if is_token and metadata["langgraph_node"] == node:
            yield message.text


@right("stream_answer")
async def by_parents(graph, inputs, node):
    runs = set()
    async for event in graph.astream_events(inputs, version="v2"):
        if event["event"] == "on_chain_start" and event["name"] == node:
            runs.add(event["run_id"])
        inside = event["event"] == "on_chat_model_stream" and runs & set(event["parent_ids"])
        if inside and event["data"]["chunk"].text:
            yield event["data"]["chunk"].text


@right("stream_answer")
async def from_a_thread_at_leisure(graph, inputs, node):
    loop, queue = asyncio.get_running_loop(), asyncio.Queue()

    async def pump():
        try:
            async for text in by_stream_mode(graph, inputs, node):
                loop.call_soon_threadsafe(queue.put_nowait, text)
        finally:
            loop.call_soon_threadsafe(queue.put_nowait, None)

    thread = loop.run_in_executor(None, asyncio.run, pump())
    while text := await queue.get():
        await asyncio.sleep(0.002)
        yield text
    await thread


@wrong("stream_answer", "another node got through")
def any_node(graph, inputs, node):
    return (text async for _, _, text in model_events(graph, inputs) if text)


@wrong("stream_answer", "another node got through")
def by_prefix(graph, inputs, node):
    return (t async for _, at, t in model_events(graph, inputs) if t and at.startswith(node))


@wrong("stream_answer", "another node got through")
def by_substring(graph, inputs, node):
    return (text async for _, at, text in model_events(graph, inputs) if text and at in node)


@wrong("stream_answer", "another node got through")
async def while_the_node_runs(graph, inputs, node):
    inside = False
    async for event in graph.astream_events(inputs, version="v2"):
        if event["name"] == node and event["event"] in ("on_chain_start", "on_chain_end"):
            inside = event["event"] == "on_chain_start"
        if inside and event["event"] == "on_chat_model_stream" and event["data"]["chunk"].text:
            yield event["data"]["chunk"].text


@wrong("stream_answer", "an event's name is the model's")
def by_name(graph, inputs, node):
    return (t async for event, _, t in model_events(graph, inputs) if t and event["name"] == node)


@wrong("stream_answer", "Leave those out")
def keeps_empty_pieces(graph, inputs, node):
    return (text async for _, at, text in model_events(graph, inputs) if at == node)


@wrong("stream_answer", "White space is text")
def drops_spaces(graph, inputs, node):
    return (text async for text in by_expression(graph, inputs, node) if text.strip())


@wrong("stream_answer", "same as an earlier one")
async def drops_repeats(graph, inputs, node):
    previous = None
    async for text in by_expression(graph, inputs, node):
        if text != previous:
            yield text
        previous = text


@wrong("stream_answer", "as a str")
def yields_chunks(graph, inputs, node):
    return (e["data"]["chunk"] async for e, at, t in model_events(graph, inputs) if at == node)


@wrong("stream_answer", "never streamed")
async def any_ai_message(graph, inputs, node):
    async for message, metadata in graph.astream(inputs, stream_mode="messages"):
        if isinstance(message, AIMessage) and message.text and metadata["langgraph_node"] == node:
            yield message.text


@wrong("stream_answer", "Other runnables stream too")
async def any_stream_event(graph, inputs, node):
    async for event in graph.astream_events(inputs, version="v2"):
        if event["event"].endswith("_stream") and event["metadata"].get("langgraph_node") == node:
            chunk = event["data"]["chunk"]
            if isinstance(text := getattr(chunk, "content", chunk), str) and text:
                yield text


@wrong("stream_answer", "Let it be raised")
async def yields_errors(graph, inputs, node):
    try:
        async for text in by_expression(graph, inputs, node):
            yield text
    except Exception as error:
        yield str(error)


@wrong("stream_answer", "The node ran twice")
async def first_call_only(graph, inputs, node):
    first = None
    async for event, at, text in model_events(graph, inputs):
        if text and at == node and (first := first or event["run_id"]) == event["run_id"]:
            yield text


@wrong("stream_answer", "Run the graph once")
async def runs_it_again(graph, inputs, node):
    async for text in by_expression(graph, inputs, node):
        yield text
    await graph.ainvoke(inputs)


@wrong("stream_answer", "The model waited")
async def collects_first(graph, inputs, node):
    for text in [text async for text in by_expression(graph, inputs, node)]:
        yield text


@wrong("stream_answer", "The model waited")
async def one_piece_behind(graph, inputs, node):
    held = None
    async for text in by_expression(graph, inputs, node):
        if held:
            yield held
        held = text
    if held:
        yield held


@wrong("stream_answer", "the whole reply")
async def joins_the_pieces(graph, inputs, node):
    yield "".join([text async for text in by_expression(graph, inputs, node)])


@wrong("stream_answer", "an ordinary generator")
def not_async(graph, inputs, node):
    for message, _ in graph.stream(inputs, stream_mode="messages"):
        yield message.text


@wrong("stream_answer", "list of blocks")
def reads_content(graph, inputs, node):
    chunks = (e["data"]["chunk"] async for e, at, _ in model_events(graph, inputs) if at == node)
    return (chunk.content async for chunk in chunks if chunk.content)


@wrong("stream_answer", "an event's name is the model's")
async def stops_after_one_call(graph, inputs, node):
    async for event in graph.astream_events(inputs, version="v2", include_types=["chat_model"]):
        if event["metadata"]["langgraph_node"] == node:
            if event["event"] == "on_chat_model_end":
                return
            if "chunk" in event["data"] and event["data"]["chunk"].text:
                yield event["data"]["chunk"].text


@wrong("stream_answer", "The last piece was lost")
async def skips_chunks_with_a_call(graph, inputs, node):
    async for event, at, text in model_events(graph, inputs):
        if text and at == node and not event["data"]["chunk"].tool_call_chunks:
            yield text


@wrong("stream_answer", "ended as if it had not")
async def hides_a_failure(graph, inputs, node):
    with suppress(ConnectionError):
        async for text in by_expression(graph, inputs, node):
            yield text
