from contextlib import suppress
from itertools import groupby
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import StructuredTool, ToolException
from langgraph.config import get_stream_writer
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import BLOCKS
from course_utils.checking.kit.streams import PiecesModel, Reader

stream_turn = Exercise(
    "stream_turn",
    hints=[
        "One `async for` over `graph.astream`, with a list of four modes, and a branch for each.",
        'A `tools` part has `data["event"] == "tool-started"` and `data["tool_name"]`. Test that '
        "custom data is a dictionary before you look for its key.",
        "Each `values` part holds the whole state. Remember the latest, and yield it after the "
        "loop.",
    ],
    errors={
        "No synchronous function": "This graph has async nodes, so it needs astream.",
        "tuple indices|too many values": 'Ask for version="v2", and read each part as a dict.',
        "KeyError: 'tool_name'": "Only the tool-started event has a tool_name.",
        "KeyError: 'progress'|'(str|int|list|NoneType)' object has no attribute 'get'|"
        "(string|list) indices|'(int|NoneType)' (object )?is not": (
            "Other things are written to the custom stream too. Pass over them."
        ),
    },
)


_FIXED_REPLY = "Anything else?"
_LATE_PROGRESS = ["Taking notes", ""]


class _Turn(MessagesState):
    notes: str
    customer: str


def _turn(rng: Random) -> Case:
    return {
        "tool": rng.choice(["track_UPS", "ask_DHL", "find_PDF"]),
        "progress": f"Number {rng.randint(2, 9)} in the queue... ",
        "pieces": [f"{rng.randint(10, 99)}", " ", "tins", "\n", "\n"],
    }


async def _play(
    answer: Answer, tool: str, progress: str, pieces: list[str], paced: bool = False, times: int = 1
) -> Any:
    """The answer's reader, after a run with a tool round, a reply, and a private model call."""
    reader, calls = Reader(), []
    call_ids = [f"call_{number}" for number in range(times)]
    private = PiecesModel(pieces=["(private)"])
    pacing: dict[str, Any] = {"after_piece": reader.await_next} if paced else {}

    async def agent(state: _Turn) -> dict[str, Any]:
        first = len(state["messages"]) == 1
        calls.append(first)
        if not first:
            reply = await PiecesModel(pieces=pieces, **pacing).ainvoke("Hi")
            return {"messages": [reply, AIMessage(_FIXED_REPLY)]}
        reply = await PiecesModel(pieces=["Wait."], calls=tool, **pacing).ainvoke("Hi")
        return {"messages": [calling(*(tool_call(tool, it) for it in call_ids), id=reply.id)]}

    async def work() -> str:
        for item in (None, {"progress": progress, "percent": 0}):
            if item:
                get_stream_writer()(item)
            if paced:
                await reader.await_next()
        for noise in ({"metric": 1}, "progress bar", 7, None, ["progress"], {"text": "Hi"}):
            get_stream_writer()(noise)
        if times > 1:
            raise ToolException("The line is dead.")
        return (await private.ainvoke("Hi")).text

    async def agent_notes(state: _Turn) -> dict[str, Any]:
        for text in _LATE_PROGRESS:
            get_stream_writer()({"progress": text})
        return {"notes": (await private.ainvoke("Hi")).text, "messages": [AIMessage("(private)")]}

    tools: Any = [StructuredTool(coroutine=work, name=tool, description="Works.", args_schema={})]
    builder = StateGraph(_Turn).add_node(agent).add_node(agent_notes)
    builder.add_node(ToolNode(tools, handle_tool_errors=ToolException))
    builder.add_conditional_edges(
        "agent", tools_condition, {"tools": "tools", "__end__": "agent_notes"}
    )
    graph = builder.add_edge(START, "agent").add_edge("tools", "agent").compile()
    inputs = {"messages": [HumanMessage("Hello")], "customer": "maya"}
    for item in await reader.read(answer(graph, inputs)):
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise Wrong(
                "Each thing yielded must be a pair: a kind and a value.", got=describe(item)
            )
    expect(sum(calls), 1, "Run the graph once: a run costs money.", show="runs: {}".format)
    return reader


def _of_kind(reader: Reader, wanted: str) -> list[Any]:
    return [value for kind, value in reader.got if kind == wanted]


@stream_turn.criterion(
    "yields the agent's tokens, and only those", generate=_turn, count=1, also=[BLOCKS]
)
async def _tokens(answer: Answer, **turn: Any) -> None:
    tokens = _of_kind(await _play(answer, **turn), "token")
    why = "Yield every piece from the agent as it is, even one that is only white space."
    if "(private)" in tokens:
        why = "Text from another node got through. Compare langgraph_node with 'agent'."
    elif "" in tokens:
        why = "Some chunks have no text. Leave them out."
    streamed = ["Wait.", *turn["pieces"]]
    mistakes = {
        "The agent's fixed reply comes whole, not in chunks. Yield it too.": streamed,
        "A chunk may hold both text and a tool call.": [*turn["pieces"], _FIXED_REPLY],
        "A piece may be the same as the one before it. Yield both.": [
            piece for piece, _ in groupby([*streamed, _FIXED_REPLY])
        ],
    }
    expect(tokens, [*streamed, _FIXED_REPLY], why, mistakes)


@stream_turn.criterion("reports a tool's start and its progress", generate=_turn, count=1)
async def _statuses(answer: Answer, **turn: Any) -> None:
    statuses = _of_kind(await _play(answer, **turn, times=2), "status")
    start, progress = f"Running {turn['tool']}", turn["progress"]
    if statuses[:1] == [progress] and start in statuses:
        why = "An update comes after the tool has finished. Use the tools mode."
        raise Wrong(why, got=describe(statuses))
    why = "There is one status for a tool's start, and one for each progress text."
    due = sorted([start, progress] * 2 + _LATE_PROGRESS)
    if set(map(str, statuses)) == set(due) and len(statuses) < len(due):
        why = "The tool was called twice. Each call gets its statuses, even if they are the same."
    empty = {"An empty progress text clears the status line. Yield it too.": due[1:]}
    expect(sorted(statuses, key=str), due, why, empty)


@stream_turn.criterion("ends with the whole final state", generate=_turn, count=1)
async def _done(answer: Answer, **turn: Any) -> None:
    reader = await _play(answer, **turn)
    others = [kind for kind, _ in reader.got if kind not in ("token", "status")]
    if others != ["done"] or reader.got[-1][0] != "done":
        raise Wrong("After the tokens and statuses comes one done.", got=describe(reader.got))
    state = reader.got[-1][1]
    if not isinstance(state, dict) or "notes" not in state or len(state.get("messages", ())) != 6:
        why = "done carries the whole final state, with every key, as the last values part has it."
        raise Wrong(why, got=describe(state))
    if "customer" not in state:
        raise Wrong("A key of the inputs is not in the final state. Run the graph on all of them.")

    def fail(state: _Turn) -> None:
        raise error

    failing = StateGraph(_Turn).add_node("agent", fail).add_edge(START, "agent").compile()
    reader = Reader()
    for error in (ConnectionError("The provider is down."), GraphRecursionError("Too many steps.")):
        with suppress(type(error)):
            if not await reader.read(answer(failing, {"messages": [HumanMessage("Hello")]})):
                why = "The run failed, and the stream ended as if it had not. Do not catch that."
                raise Wrong(why)
    if reader.got:
        why = (
            "The run failed, so there is no final state. Let the error through, and yield no more."
        )
        raise Wrong(why, got=describe(reader.got))


@stream_turn.criterion("yields each pair as soon as it happens", generate=_turn, count=1)
async def _promptly(answer: Answer, **turn: Any) -> None:
    # A piece of white space that is dropped would look like one that is held back.
    turn["pieces"] = [piece for piece in turn["pieces"] if piece.strip()]
    if (await _play(answer, **turn, paced=True)).held_back:
        raise Wrong("The run stood still, and a pair that was due did not come. Yield in the loop.")
