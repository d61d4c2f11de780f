from random import Random
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.exercises.l10_stream_modes._shared import call
from course_utils.shop import PRODUCTS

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
    inputs: Any = {"messages": [AIMessage("", tool_calls=[call(made.name, products=list(stock))])]}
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
