import asyncio
from contextlib import suppress
from random import Random
from typing import Any

from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.tools import StructuredTool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS, scripted_model
from course_utils.checking.kit.streams import PiecesModel, Reader, comes_true
from course_utils.shop import PRODUCTS

stream_answer = Exercise(
    "stream_answer",
    hints=[
        'Loop over `graph.astream_events(inputs, version="v2")` with `async for`, and `yield` '
        "from inside the loop.",
        "A piece must pass three tests: the event's kind is `on_chat_model_stream`, its metadata's "
        "`langgraph_node` equals `node`, and its chunk's `.text` is not empty.",
    ],
    errors={
        "KeyError: 'langgraph_node'": "The graph's own events are inside no node. Test the kind "
        "first, or use .get().",
        "KeyError: 'pieces'": "A key of the inputs never reached the graph. Pass them on whole.",
        "KeyError: 'chunk'": "Only an on_chat_model_stream event holds a model's chunk.",
        "No synchronous function": "This graph has async nodes, so it must be run asynchronously.",
    },
)

_ELSEWHERE = "Text from another node got through. langgraph_node must equal node exactly."
_NOT_STREAMED = "This text was never streamed by a chat model, so it must not be yielded."


class _Desk(MessagesState):
    pieces: list[str]


def _speech(rng: Random) -> Case:
    words = [f" {word}" for word in rng.choices(list(PRODUCTS), k=3)]
    node = rng.choice(["agent", "answer", "chatbot", "reply"]) + rng.choice(["", "_1", "_EN"])
    return {"node": node, "pieces": [str(rng.randint(10, 99)), *words]}


def _speaker(**settings: Any) -> Any:
    """A node whose model streams the pieces that are in the graph's input."""

    async def speak(state: _Desk) -> dict[str, Any]:
        return {"messages": [await PiecesModel(pieces=state["pieces"], **settings).ainvoke("Hi")]}

    return speak


def _alone(node: str, action: Any) -> StateGraph:
    return StateGraph(_Desk).add_node(node, action).add_edge(START, node)


async def _read(answer: Answer, graph: Any, node: str, pieces: list[str], reader: Reader) -> Any:
    inputs = {"messages": [HumanMessage("Hello"), AIMessage("(old reply)")], "pieces": pieces}
    got = await reader.read(answer(graph, inputs, node))
    if not all(isinstance(piece, str) for piece in got):
        raise Wrong("Yield each chunk's text, as a str, and no other value.", got=describe(got))
    return got


async def _hears(
    answer: Answer, builder: Any, node: str, pieces: list[str], why: str, times: int = 1
) -> None:
    """Pieces in brackets are those that must not get through."""
    got = await _read(answer, builder.compile(), node, list(pieces), Reader())
    expected = [piece for piece in pieces if piece] * times
    if "" in got:
        why = "A model sends chunks with no text, too. Leave those out."
    elif "(other node)" in got:
        why = _ELSEWHERE
    elif any(piece.startswith("(") for piece in got):
        why = _NOT_STREAMED
    elif not got:
        why = (
            "Nothing came. Is the kind on_chat_model_stream, and does your loop read to the end? "
            "The node's name is in the metadata; an event's name is the model's."
        )
    elif "".join(got) != "".join(expected) and _squeezed(got) == _squeezed(expected):
        why = "White space is text too. Do not strip it, drop it or add to it."
    mistakes = {
        "The last piece was lost. Its chunk may hold a tool call or a finish reason too.": expected[
            :-1
        ],
        "This is the whole reply. Yield the pieces, one by one.": ["".join(expected)],
        "The reply came again at the end, in one piece.": [*expected, "".join(expected)],
    }
    expect(got, expected, why, mistakes)


def _squeezed(pieces: list[str]) -> str:
    return "".join("".join(pieces).split())


@stream_answer.criterion(
    "yields the node's pieces, exactly as they are",
    examples=[
        {"node": "reply", "pieces": pieces}
        for pieces in (["Hi", " Maya"], ["ha", "ha", " ", "\n", "", "0", "ha", "茶 "])
    ],
    also=[BLOCKS],
)
async def _pieces(answer: Answer, node: str, pieces: list[str]) -> None:
    why = "Yield each piece once, unchanged, even if it is the same as an earlier one."
    await _hears(answer, _alone(node, _speaker(calls="look_up")), node, pieces, why)


@stream_answer.criterion("leaves out every other node", generate=_speech, count=1)
async def _one_node(answer: Answer, node: str, pieces: list[str]) -> None:
    begun, interrupted = asyncio.Event(), asyncio.Event()
    # Only langgraph_node tells this model from the one that is wanted.
    other = PiecesModel(pieces=["(other node)"], name=node, tags=[node])

    async def give_way() -> None:
        begun.set()
        await comes_true(interrupted.is_set)

    async def aside(state: _Desk) -> None:
        await other.ainvoke("Hi")

    async def butt_in(state: _Desk) -> None:
        await comes_true(begun.is_set)
        await aside(state)
        interrupted.set()

    first, beside, last = f"draft_{node}", f"{node}_notes", node[:-1]
    builder = _alone(first, aside).add_node(node, _speaker(after_piece=give_way))
    builder.add_node(beside, butt_in).add_edge(first, node).add_edge(first, beside)
    builder.add_sequence([(last, aside), (node.swapcase(), aside)]).add_edge(node, last)
    why = "Pieces were lost while another node ran alongside. Judge each event by itself."
    await _hears(answer, builder, node, pieces, why)

    silent = _alone(node, lambda state: None).add_node(last, aside).add_edge(node, last)
    expect(await _read(answer, silent.compile(), node, pieces, Reader()), [], _ELSEWHERE)


@stream_answer.criterion("yields nothing but streamed text", generate=_speech, count=1)
async def _nothing_else(answer: Answer, node: str, pieces: list[str]) -> None:
    @StructuredTool.from_function
    def look_up() -> str:
        """Stands for any tool."""
        return "(tool result)"

    async def busy(state: _Desk) -> dict[str, Any]:
        get_stream_writer()("(progress)")
        await adispatch_custom_event("note", {"chunk": AIMessage("(custom event)")})
        result = ToolMessage(await look_up.ainvoke({}), tool_call_id="call_1")
        await PiecesModel(pieces=["(not streamed)"], disable_streaming=True).ainvoke("Hi")
        await scripted_model([calling(tool_call("look_up"))]).ainvoke("Hi")
        # The parser streams each piece a second time, in events of its own.
        async for _ in (PiecesModel(pieces=state["pieces"]) | StrOutputParser()).astream("Hi"):
            pass
        return {"messages": [result, AIMessage("(fixed reply)")]}

    why = "Other runnables stream too. Take only what the chat model itself streams, as text."
    await _hears(answer, _alone(node, busy), node, pieces, why)

    def fail(state: _Desk) -> None:
        raise ConnectionError("(error)")

    reader = Reader()
    failing = _alone(node, _speaker()).add_node(fail).add_edge(node, "fail").compile()
    with suppress(ConnectionError):
        await _read(answer, failing, node, list(pieces), reader)
        if not reader.got[len(pieces) :]:
            raise Wrong("The run failed, and the stream ended as if it had not. Do not catch that.")
    if reader.got[len(pieces) :]:
        raise Wrong("An error is not the model's text. Let it be raised.", got=describe(reader.got))


@stream_answer.criterion("follows every call in one run", generate=_speech, count=1)
async def _every_call(answer: Answer, node: str, pieces: list[str]) -> None:
    finished = []

    def speak_twice(state: _Desk) -> dict[str, Any]:
        models = [PiecesModel(pieces=state["pieces"], name=name) for name in (None, "translator")]
        return {"messages": [model.invoke("Hi") for model in models]}

    async def save(state: _Desk) -> None:
        finished.append(state)

    builder = _alone(node, speak_twice).add_node(save)
    builder.add_conditional_edges(node, lambda s: node if len(s["messages"]) == 4 else "save")
    why = "The node ran twice, with two model calls each time. Every piece counts, once."
    await _hears(answer, builder, node, pieces, why, times=4)
    expect(len(finished), 1, "Run the graph once, to its end.", show="whole runs: {}".format)


@stream_answer.criterion("yields each piece as it arrives", generate=_speech, count=1)
async def _promptly(answer: Answer, node: str, pieces: list[str]) -> None:
    reader = Reader()
    graph = _alone(node, _speaker(after_piece=reader.await_next)).compile()
    got = await _read(answer, graph, node, [*pieces, "s", "!"], reader)
    if reader.held_back or not got:
        raise Wrong(
            "The model waited after a piece, and that piece did not come out. "
            "Yield it inside the loop, before the next one arrives."
        )
