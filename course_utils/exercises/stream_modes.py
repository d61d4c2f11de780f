"""Lesson 10: filtering parts, joining fragments, and progress from a tool."""

from collections.abc import Callable
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_type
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
    return _said(
        AIMessageChunk(content=f" {rng.choice(list(PRODUCTS))}"), rng.choice(speakers), speakers
    )


@customer_text.criterion(
    "gives the text of a speaker's chunks",
    examples=[_said(AIMessageChunk(content=text)) for text in ("Hi", " tea", "", ".\n\n")]
    + [_said(AIMessageChunk(content=[{"type": "text", "text": "Hello"}]))],
    generate=_by_a_speaker,
)
def _chunks(answer: Answer, part: dict[str, Any], speakers: list[str]) -> None:
    message = part["data"][0]
    hidden = "A chunk is an AI message, though its .type is not 'ai'. Use isinstance."
    if speakers != ["agent"] and answer(*_said(message).values()):
        hidden = "Any node in speakers may talk, whatever its name or its place in the list."
    mistakes = {
        hidden: "",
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
        _said(AIMessageChunk(content="Rude customer"), "agent_notes"),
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


def _joined(answer: Answer, replies: list[list[dict[str, Any]]], why: str) -> None:
    model = offline_model([*(AIMessage("", tool_calls=calls) for calls in replies), "Done."])
    builder = StateGraph(MessagesState).add_node(ToolNode(TOOLS))
    builder.add_node("agent", lambda state: {"messages": model.invoke(state["messages"])})
    builder.add_edge(START, "agent").add_edge("tools", "agent")
    graph: Any = builder.add_conditional_edges("agent", tools_condition).compile()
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
        "NoneType.*await": "The writer is an ordinary function. Call it without await.",
    },
)


def _stock(rng: Random) -> Case:
    return {"stock": {name: rng.randint(0, 99) for name in rng.sample(list(PRODUCTS), 3)}}


async def _take_stock(
    answer: Answer, stock: dict[str, int], used_before: bool = False
) -> tuple[Any, list[Any], list[Any]]:
    """The tool's result, what it wrote, and that again with the products it asked about."""

    async def ask_warehouse(product: str) -> int:
        get_stream_writer()(("asked", product))
        return stock[product]

    made = expect_type(answer(ask_warehouse), BaseTool)  # type: ignore[type-abstract]
    graph = StateGraph(MessagesState).add_node(ToolNode([made])).add_edge(START, "tools").compile()
    inputs: Any = {"messages": [AIMessage("", tool_calls=[_call(made.name, products=list(stock))])]}
    if used_before:
        await graph.ainvoke(inputs)
    parts = [p async for p in graph.astream(inputs, stream_mode=["custom", "values"], version="v2")]
    data: list[Any] = [part["data"] for part in parts]
    _, *log, state = data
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
    again, _, _ = await _take_stock(answer, stock, used_before=True)
    expect(again, counts, "The tool's second call kept something from its first. Start afresh.")


@build_stock_tool.criterion("writes before it waits", generate=_stock, count=1)
async def _in_time(answer: Answer, stock: dict[str, int]) -> None:
    _, _, log = await _take_stock(answer, stock)
    for product in stock:
        if ("asked", product) not in log:
            raise Wrong("The warehouse never got the question.", got=describe(log))
        if _progress(product) not in log[: log.index(("asked", product))]:
            raise Wrong("Progress is no use once the wait is over. Write first.", got=describe(log))
