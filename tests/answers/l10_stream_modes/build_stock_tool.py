import asyncio
from functools import cache

from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.prebuilt import ToolRuntime

from tests.catalogue import right, wrong


@right("build_stock_tool")
def all_at_once(ask_warehouse):
    @tool
    async def stocktake(products: list[str], runtime: ToolRuntime) -> str:
        """Count the stock."""

        async def count(product):
            runtime.stream_writer({"progress": f"Counting {product}"})
            return f"{product}: {await ask_warehouse(product)}"

        return ", ".join(await asyncio.gather(*map(count, products)))

    return stocktake


def stock_tool(count):
    @tool
    async def count_stock(products: list[str]) -> str:
        """Count the stock."""
        return ", ".join([f"{product}: {await count(product)}" for product in products])

    return count_stock


def announce(product):
    get_stream_writer()({"progress": f"Counting {product}"})


@wrong("build_stock_tool", "Get it inside the tool")
def early_writer(ask_warehouse):
    get_stream_writer()
    return all_at_once(ask_warehouse)


@wrong("build_stock_tool", "only makes a coroutine")
def never_awaits(ask_warehouse):
    async def count(product):
        announce(product)
        job = ask_warehouse(product)
        job.close()
        return job

    return stock_tool(count)


@wrong("build_stock_tool", "Write first")
def writes_afterwards(ask_warehouse):
    async def count(product):
        number = await ask_warehouse(product)
        announce(product)
        return number

    return stock_tool(count)


@wrong("build_stock_tool", "one progress dictionary")
def prints(ask_warehouse):
    return stock_tool(lambda product: print(f"Counting {product}") or ask_warehouse(product))


@wrong("build_stock_tool", "without await")
def awaits_the_writer(ask_warehouse):
    async def count(product):
        await get_stream_writer()({"progress": f"Counting {product}"})

    return stock_tool(count)


@wrong("build_stock_tool", "calls got mixed")
def one_list_for_all_calls(ask_warehouse):
    lines = []
    return collecting(ask_warehouse, lambda: lines, together=False)


@right("build_stock_tool")
def ordinary_tool(ask_warehouse):
    @tool
    def count_stock(products: list[str]) -> str:
        """Count the stock."""
        for product in products:
            announce(product)
        return ", ".join(f"{it}: {asyncio.run(ask_warehouse(it))}" for it in products)

    return count_stock


def collecting(ask_warehouse, lines_for_a_call, together):
    @tool
    async def count_stock(products: list[str]) -> str:
        """Count the stock."""
        lines = lines_for_a_call()

        async def count(product):
            announce(product)
            lines.append(f"{product}: {await ask_warehouse(product)}")

        for batch in [products] if together else [[it] for it in products]:
            await asyncio.gather(*map(count, batch))
        return ", ".join(lines)

    return count_stock


@wrong("build_stock_tool", "order that they arrived")
def appends_as_they_finish(ask_warehouse):
    return collecting(ask_warehouse, list, together=True)


@wrong("build_stock_tool", "calls got mixed")
def clears_one_shared_list(ask_warehouse):
    lines = []
    return collecting(ask_warehouse, lambda: lines.clear() or lines, together=False)


@wrong("build_stock_tool", "its own writer")
def keeps_the_first_writer(ask_warehouse):
    writer = cache(get_stream_writer)
    return stock_tool(lambda it: writer()({"progress": f"Counting {it}"}) or ask_warehouse(it))


@wrong("build_stock_tool", "The stock has changed")
def remembers_the_counts(ask_warehouse):
    known = {}

    async def count(product):
        announce(product)
        if product not in known:
            known[product] = await ask_warehouse(product)
        return known[product]

    return stock_tool(count)


@wrong("build_stock_tool", "wait for another")
def one_run_at_a_time(ask_warehouse):
    lock = asyncio.Lock()

    async def count(product):
        announce(product)
        async with lock:
            return await ask_warehouse(product)

    return stock_tool(count)


@wrong("build_stock_tool", "by the name that was given")
def lowers_the_name(ask_warehouse):
    return all_at_once(lambda product: ask_warehouse(product.lower()))


@wrong("build_stock_tool", "Share no writer")
def keeps_the_latest_writer(ask_warehouse):
    writers = []

    @tool
    async def count_stock(products: list[str]) -> str:
        """Count the stock."""
        writers.append(get_stream_writer())
        lines = []
        for product in products:
            writers[-1]({"progress": f"Counting {product}"})
            lines.append(f"{product}: {await ask_warehouse(product)}")
        return ", ".join(lines)

    return count_stock


@right("build_stock_tool")
def reports_an_error_in_the_result(ask_warehouse):
    async def count(product):
        announce(product)
        [outcome] = await asyncio.gather(ask_warehouse(product), return_exceptions=True)
        return outcome

    return stock_tool(count)
