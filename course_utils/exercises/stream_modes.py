"""Lesson 10: filtering parts, joining fragments, progress from a tool, and a whole turn."""

from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.streams import PiecesModel, Reader
from course_utils.model import offline_model
from course_utils.shop import ORDERS, PRODUCTS, TOOLS

Answer = Callable[..., Any]

customer_text = Exercise(
    "customer_text",
    hints=[
        'Test `part["type"]` first, since only a `messages` part has a pair as its data.',
        'Then ask two things: is `metadata["langgraph_node"]` in `speakers`, and is the message '
        "an `AIMessage`? `AIMessageChunk` is a subclass of it, so one `isinstance` covers both.",
    ],
    errors={
        "unpack|string indices": "Only a messages part holds (message, metadata). Look at the "
        "part's type before its data."
    },
)


def _said(message: Any, node: str = "agent", speakers: tuple[str, ...] = ("agent",)) -> Case:
    part = {"type": "messages", "ns": (), "data": (message, {"langgraph_node": node})}
    return {"part": part, "speakers": list(speakers)}


def _by_a_speaker(rng: Random) -> Case:
    speakers = tuple(rng.sample(["agent", "greet", "hand_off", "reply"], 2))
    return _said(AIMessageChunk(f" {rng.choice(list(PRODUCTS))}"), rng.choice(speakers), speakers)


@customer_text.criterion(
    "gives the text of a speaker's chunks",
    examples=[_said(AIMessageChunk(text)) for text in ("Hi", " tea", "", ".\n\n")]
    + [_said(AIMessageChunk([{"type": "text", "text": "Hello"}]))],
    generate=_by_a_speaker,
)
def _chunks(answer: Answer, part: dict[str, Any], speakers: list[str]) -> None:
    message = part["data"][0]
    mistakes = {
        "A chunk from any of the speakers is shown, though its .type is not 'ai'.": "",
        "Spaces and line breaks are part of the reply. Do not strip them.": message.text.strip(),
        "content may be a list of blocks. Read .text.": message.content,
    }
    expect(answer(part, speakers), str(message.text), "Return the chunk's text.", mistakes)


@customer_text.criterion("gives a speaker's fixed reply", examples=[_said(AIMessage("One moment"))])
def _whole(answer: Answer, part: dict[str, Any], speakers: list[str]) -> None:
    why = "A reply that a node makes itself arrives whole, as an AIMessage. It is shown too."
    expect(answer(part, speakers), part["data"][0].content, why)


@customer_text.criterion(
    "hides other nodes, other messages and other modes",
    examples=[
        _said(AIMessageChunk("Rude customer"), "agent_notes"),
        _said(AIMessage("Rude customer"), "agent", ("greet", "agent_reply")),
        _said(ToolMessage("cost price: 3", tool_call_id="call_1"), "tools", ("tools",)),
        _said(HumanMessage("Where is A1002?")),
        {"part": {"type": "updates", "ns": (), "data": {"agent": None}}, "speakers": ["agent"]},
        {"part": {"type": "custom", "ns": (), "data": ("step", 2)}, "speakers": ["agent"]},
    ],
    guard=True,
)
def _hidden(answer: Answer, part: dict[str, Any], speakers: list[str]) -> None:
    if (got := answer(part, speakers)) is None:
        why = 'With nothing to show, return "" and not None.'
    elif part["type"] != "messages":
        why = "Parts of other modes hold nothing for the customer."
    elif part["data"][1]["langgraph_node"] in speakers:
        why = "A speaker may return other kinds of message. Only AI messages are shown."
    else:
        why = "This node is not one of the speakers."
    expect(got, "", why)


join_tool_calls = Exercise(
    "join_tool_calls",
    hints=[
        "Skip whatever is not an `AIMessageChunk`. Add up the rest, but one reply at a time.",
        "Keep a dictionary from `message.id` to the sum of that reply's chunks so far. When the "
        "parts run out, collect the `tool_calls` of each sum.",
    ],
    errors={
        "ToolMessage|ChatPromptTemplate": "The tools' results are among the parts. They are not "
        "chunks, so leave them out."
    },
)


def _call(name: str, number: int = 1, **args: Any) -> dict[str, Any]:
    return {"name": name, "args": args, "id": f"call_{number}"}


def _replies(rng: Random, *sizes: int) -> Case:
    numbers = iter(rng.sample(range(10, 99), sum(sizes)))

    def call() -> dict[str, Any]:
        if rng.random() < 0.5:
            return _call("check_stock", next(numbers), product=rng.choice(list(PRODUCTS)))
        return _call("lookup_order", next(numbers), order_id=rng.choice(list(ORDERS)))

    return {"replies": [[call() for _ in range(size)] for size in sizes]}


def _tool_loop(agent: Any, tools: list[BaseTool], schema: Any = MessagesState) -> StateGraph:
    builder = StateGraph(schema).add_node("agent", agent).add_node(ToolNode(tools))
    builder.add_edge(START, "agent").add_edge("tools", "agent")
    return builder.add_conditional_edges("agent", tools_condition)


def _joined(answer: Answer, replies: list[list[dict[str, Any]]], why: str) -> None:
    model = offline_model([*(AIMessage("", tool_calls=calls) for calls in replies), "Done."])
    graph = _tool_loop(lambda state: {"messages": model.invoke(state["messages"])}, TOOLS).compile()
    parts = list(graph.stream({"messages": ["Hello"]}, stream_mode="messages", version="v2"))
    got = [
        {key: expect_type(call, dict).get(key) for key in ("name", "args", "id")}
        for call in expect_type(answer(parts), list)
    ]
    if any(isinstance(call["args"], str) for call in got):
        why = "args is still JSON text. The tool_calls of a sum of chunks have it parsed."
    elif any(not call["name"] for call in got):
        why = "A single chunk holds only a fragment of a call. Add the chunks up first."
    expect(got, [call for calls in replies for call in calls], why)


@join_tool_calls.criterion(
    "joins one call, and finds none where there is none",
    examples=[{"replies": []}],
    generate=lambda rng: _replies(rng, 1),
    count=1,
)
def _one_call(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "A call is complete only when all its reply's chunks are added up.")


@join_tool_calls.criterion(
    "keeps parallel calls apart", generate=lambda rng: _replies(rng, 3), count=1
)
def _parallel(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "One reply can hold several calls. Return them all, in order.")


@join_tool_calls.criterion("keeps replies apart", generate=lambda rng: _replies(rng, 2, 1), count=1)
def _rounds(answer: Answer, replies: list[Any]) -> None:
    _joined(answer, replies, "index starts again in each reply. Keep one sum for each message id.")


build_stock_tool = Exercise(
    "build_stock_tool",
    hints=[
        "Ask of each line when it runs. Is a graph running at that moment? Has the warehouse "
        "answered yet?",
        "Get the writer inside the tool. Then `await` the warehouse, and write the progress on "
        "the line before that.",
    ],
    errors={
        "outside of a runnable context": "The writer belongs to a run, and none is under way "
        "when the tool is built. Get it inside the tool.",
        "running event loop": "A loop is running already. Inside async def, use await.",
    },
)


def _stock(rng: Random) -> Case:
    return {"stock": {name: rng.randint(0, 99) for name in rng.sample(list(PRODUCTS), 3)}}


async def _take_stock(answer: Answer, stock: dict[str, int]) -> tuple[Any, list[Any], list[Any]]:
    """The tool's result, what it wrote, and that again with the products it asked about."""

    async def ask_warehouse(product: str) -> int:
        get_stream_writer()(("asked", product))
        return stock[product]

    made = expect_type(answer(ask_warehouse), BaseTool)  # type: ignore[type-abstract]
    graph = StateGraph(MessagesState).add_node(ToolNode([made])).add_edge(START, "tools").compile()
    inputs: Any = {"messages": [AIMessage("", tool_calls=[_call(made.name, products=list(stock))])]}
    parts = [p async for p in graph.astream(inputs, stream_mode=["custom", "values"], version="v2")]
    *log, state = [part["data"] for part in parts[1:]]
    return state["messages"][-1].content, [it for it in log if not isinstance(it, tuple)], log


def _progress(product: str) -> dict[str, str]:
    return {"progress": f"Counting {product}"}


@build_stock_tool.criterion("writes progress for each product", generate=_stock, count=1)
async def _writes(answer: Answer, stock: dict[str, int]) -> None:
    _, written, _ = await _take_stock(answer, stock)
    why = "The custom stream must get one progress dictionary for each product."
    expect(sorted(written, key=str), [_progress(product) for product in sorted(stock)], why)


@build_stock_tool.criterion("returns the counts", generate=_stock, count=2)
async def _counts(answer: Answer, stock: dict[str, int]) -> None:
    result, written, log = await _take_stock(answer, stock)
    if "<coroutine" in str(result):
        raise Wrong("Calling an async function only makes a coroutine. await gives its result.")
    counts = ", ".join(f"{product}: {count}" for product, count in stock.items())
    expect(result, counts, "The result lists each product with its count, in order.")
    expect(len(log) - len(written), len(stock), "Ask once a product.", show="asked: {}".format)


@build_stock_tool.criterion("writes before it waits", generate=_stock, count=1)
async def _in_time(answer: Answer, stock: dict[str, int]) -> None:
    _, _, log = await _take_stock(answer, stock)
    for product in stock:
        if ("asked", product) not in log:
            raise Wrong("The warehouse never got the question.", got=describe(log))
        if _progress(product) not in log[: log.index(("asked", product))]:
            raise Wrong("Progress is no use once the wait is over. Write first.", got=describe(log))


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
        "KeyError: 'progress'|'str' object has no attribute 'get'|string indices|not iterable": (
            "Other things are written to the custom stream too. Pass over them."
        ),
    },
)


class _Turn(MessagesState):
    notes: str


def _turn(rng: Random) -> Case:
    return {
        "tool": rng.choice(["track_parcel", "ask_warehouse", "find_invoice"]),
        "progress": f"Number {rng.randint(2, 9)} in the queue",
        "pieces": [f"{rng.randint(10, 99)}", " ", "tins", "\n", "\n"],
    }


async def _play(answer: Answer, tool: str, progress: str, pieces: list[str], paced: bool) -> Any:
    """The answer's reader, after a run with a tool round, a reply, and a private model call."""
    reader, calls = Reader(), []
    private = PiecesModel(pieces=["(private)"])
    pacing = {"after_piece": reader.await_next} if paced else {}

    async def agent(state: _Turn) -> dict[str, Any]:
        first = len(state["messages"]) == 1
        calls.append(first)
        reply = await PiecesModel(pieces=["Wait."] if first else pieces, **pacing).ainvoke("Hi")
        reply.tool_calls = [_call(tool)] if first else []  # type: ignore[list-item]
        return {"messages": [reply]}

    async def work() -> str:
        for item in (None, {"progress": progress}):
            if item:
                get_stream_writer()(item)
            if paced:
                await reader.await_next()
        for noise in ({"metric": 1}, "progress bar", 7):
            get_stream_writer()(noise)
        return (await private.ainvoke("Hi")).text

    async def agent_notes(state: _Turn) -> dict[str, Any]:
        return {"notes": (await private.ainvoke("Hi")).text}

    tools: Any = [StructuredTool.from_function(coroutine=work, name=tool, description="Works.")]
    builder = StateGraph(_Turn).add_node(agent).add_node(ToolNode(tools)).add_node(agent_notes)
    builder.add_conditional_edges(
        "agent", tools_condition, {"tools": "tools", "__end__": "agent_notes"}
    )
    graph = builder.add_edge(START, "agent").add_edge("tools", "agent").compile()
    for item in await reader.read(answer(graph, {"messages": [HumanMessage("Hello")]})):
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise Wrong(
                "Each thing yielded must be a pair: a kind and a value.", got=describe(item)
            )
    expect(sum(calls), 1, "Run the graph once: a run costs money.", show="runs: {}".format)
    return reader


def _of_kind(reader: Reader, wanted: str) -> list[Any]:
    return [value for kind, value in reader.got if kind == wanted]


@stream_turn.criterion("yields the agent's tokens, and only those", generate=_turn, count=1)
async def _tokens(answer: Answer, **turn: Any) -> None:
    tokens = _of_kind(await _play(answer, **turn, paced=False), "token")
    why = "Yield every piece from the agent as it is, even one that is only white space."
    if "(private)" in tokens:
        why = "Text from another node got through. Compare langgraph_node with 'agent'."
    elif "" in tokens:
        why = "Some chunks have no text. Leave them out."
    expect(tokens, ["Wait.", *turn["pieces"]], why)


@stream_turn.criterion("reports a tool's start and its progress", generate=_turn, count=1)
async def _statuses(answer: Answer, **turn: Any) -> None:
    statuses = _of_kind(await _play(answer, **turn, paced=False), "status")
    start, progress = f"Running {turn['tool']}", turn["progress"]
    late = {"An update comes after the tool has finished. Use the tools mode.": [progress, start]}
    why = "There is one status for a tool's start, and one for each progress text."
    expect(statuses, [start, progress], why, late)


@stream_turn.criterion("ends with the whole final state", generate=_turn, count=1)
async def _done(answer: Answer, **turn: Any) -> None:
    reader = await _play(answer, **turn, paced=False)
    others = [kind for kind, _ in reader.got if kind not in ("token", "status")]
    if others != ["done"] or reader.got[-1][0] != "done":
        raise Wrong("After the tokens and statuses comes one done.", got=describe(reader.got))
    state = reader.got[-1][1]
    if not isinstance(state, dict) or "notes" not in state or len(state.get("messages", ())) != 4:
        raise Wrong("The final state is the data of the last values part.", got=describe(state))


@stream_turn.criterion("yields each pair as soon as it happens", generate=_turn, count=1)
async def _promptly(answer: Answer, **turn: Any) -> None:
    if (await _play(answer, **turn, paced=True)).held_back:
        raise Wrong("The run stood still, and a pair that was due did not come. Yield in the loop.")
