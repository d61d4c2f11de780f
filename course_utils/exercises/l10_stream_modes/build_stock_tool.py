import asyncio
from contextlib import suppress
from random import Random
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.faults import outages
from course_utils.checking.kit.streams import comes_true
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


_HIDDEN = ("", ", unobtainable: 0", ", unobtainable: None")


def _stock(rng: Random) -> Case:
    counts = [rng.randint(1, 99), 0, rng.randint(1000, 9999), 1]
    products = [*rng.sample(list(PRODUCTS), 2), "Earl Grey", "Assam"]
    return {"stock": dict(zip(products, counts, strict=True))}


class _Stocktake:
    """The learner's tool in a graph, with a warehouse that answers later questions first."""

    def __init__(self, answer: Answer, stock: dict[str, int]) -> None:
        self.stock = stock
        self.log: list[Any] = []
        self.asked: list[str] = []
        self.error: Exception = ConnectionError("The warehouse is down.")
        self.company, self.was_alone = "", False  # A question to wait for.
        self.tool = expect_type(answer(self.ask), BaseTool)  # type: ignore[type-abstract]
        builder = StateGraph(MessagesState).add_node(ToolNode([self.tool]))
        self.graph: Any = builder.add_edge(START, "tools").compile()

    async def ask(self, product: str) -> int:
        get_stream_writer()(("asked", product))
        self.asked.append(product)
        if product == "unobtainable":
            raise self.error
        if product not in self.stock:
            raise Wrong("Ask about each product by the name that was given.", got=describe(product))
        if self.company and not await comes_true(lambda: self.company in self.asked):
            self.company, self.was_alone = "", True
        for _ in range(5 * list(reversed(self.stock)).index(product) + 1):
            await asyncio.sleep(0)
        return self.stock[product]

    async def count(self, products: list[str]) -> tuple[Any, list[Any]]:
        """The result of one run, and the progress that it wrote."""
        call = tool_call(self.tool.name, products=products)
        inputs, modes = {"messages": [calling(call)]}, ["custom", "values"]
        parts = self.graph.astream(inputs, stream_mode=modes, version="v2")
        _, *self.log, state = [part["data"] async for part in parts]
        written = [it for it in self.log if not isinstance(it, tuple)]
        return state["messages"][-1].content, sorted(written, key=str)

    def listed(self, products: list[str]) -> str:
        return ", ".join(f"{product}: {self.stock[product]}" for product in products)


def _progress(product: str) -> dict[str, str]:
    return {"progress": f"Counting {product}"}


@build_stock_tool.criterion("writes progress for each product", generate=_stock, count=1)
async def _writes(answer: Answer, stock: dict[str, int]) -> None:
    stocktake = _Stocktake(answer, stock)
    for why in (
        "The custom stream must get one progress dictionary for each product.",
        "The second run got no progress. Each run has its own writer, so get it on every call.",
    ):
        _, written = await stocktake.count(list(stock))
        expect(written, [_progress(product) for product in sorted(stock)], why)


@build_stock_tool.criterion("returns the counts", generate=_stock, count=1)
async def _counts(answer: Answer, stock: dict[str, int]) -> None:
    stocktake, products = _Stocktake(answer, stock), list(stock)
    result, _ = await stocktake.count(products)
    if "<coroutine" in str(result):
        raise Wrong("Calling an async function only makes a coroutine. await gives its result.")
    why = "The result lists each product with its count, even a count of 0, in the order given."
    by_speed = {
        "The counts stand in the order that they arrived.": stocktake.listed(products[::-1])
    }
    expect(result, stocktake.listed(products), why, by_speed)
    once = "Ask once about each product."
    expect(sorted(stocktake.asked), sorted(stock), once)
    for stocktake.error in outages()[:5]:
        stocktake.asked.clear()
        with suppress(type(stocktake.error)):
            result, _ = await stocktake.count([products[0], "unobtainable"])
            if result in (stocktake.listed(products[:1]) + end for end in _HIDDEN):
                why = "The warehouse raised, and the result hides it. Let the error through."
                raise Wrong(why, warehouse=f"raises {stocktake.error!r}", got=describe(result))
        if stocktake.asked.count("unobtainable") > 1:
            raise Wrong(f"{once} If the warehouse raises, do not try again.")

    lists = [products[:2], [products[2], products[0]]]
    stale = {"The stock has changed since. Ask on every call.": list(map(stocktake.listed, lists))}
    stock[products[0]] += 1
    stocktake.company = products[2]
    runs = await asyncio.gather(*map(stocktake.count, lists))
    why = (
        "The tool was used again, after a failure and twice at once, and its calls got mixed. "
        "Keep what a call collects in a variable inside the tool."
    )
    expect([result for result, _ in runs], list(map(stocktake.listed, lists)), why, stale)
    if stocktake.was_alone:
        raise Wrong("One run had to wait for another. The warehouse can serve several at once.")
    if any(_progress(products[1]) in written for _, written in runs[1:]):
        raise Wrong("Two runs overlapped, and one got the other's progress. Share no writer.")


@build_stock_tool.criterion("writes before it waits", generate=_stock, count=1)
async def _in_time(answer: Answer, stock: dict[str, int]) -> None:
    stocktake = _Stocktake(answer, stock)
    await stocktake.count(list(stock))
    log = stocktake.log
    for product in stock:
        if ("asked", product) not in log:
            raise Wrong("The warehouse never got the question. Is it awaited?", got=describe(log))
        if _progress(product) not in log:
            raise Wrong("The progress for a product was never written.", got=describe(log))
        if log.index(_progress(product)) > log.index(("asked", product)):
            raise Wrong("Progress is no use once the wait is over. Write first.", got=describe(log))
