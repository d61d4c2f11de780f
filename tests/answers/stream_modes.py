import asyncio
import json

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.prebuilt import ToolRuntime

from tests.catalogue import right, wrong


@right("customer_text")
def by_pattern(part, speakers):
    match part:
        case {"type": "messages", "data": (AIMessage(text=text), {"langgraph_node": node})}:
            return str(text) * (node in speakers)
    return ""


@wrong("customer_text", "Only a messages part")
def unpacks_any_part(part, speakers):
    message, metadata = part["data"]
    return by_pattern(part, speakers)


@wrong("customer_text", "Only AI messages")
def by_node_alone(part, speakers):
    spoke = part["type"] == "messages" and part["data"][1]["langgraph_node"] in speakers
    return part["data"][0].text if spoke else ""


@wrong("customer_text", "not one of the speakers")
def by_type_alone(part, speakers):
    return by_pattern(part, [*speakers, "agent", "agent_notes"])


@wrong("customer_text", "arrives whole")
def chunks_only(part, speakers):
    text = by_pattern(part, speakers)
    return text if text and isinstance(part["data"][0], AIMessageChunk) else ""


@wrong("customer_text", ".type is not 'ai'")
def by_the_type_field(part, speakers):
    text = by_pattern(part, speakers)
    return text if text and part["data"][0].type == "ai" else ""


@wrong("customer_text", "Any node in speakers")
def agent_only(part, speakers):
    return by_pattern(part, ["agent"])


@wrong("customer_text", "list of blocks")
def reads_content(part, speakers):
    return by_pattern(part, speakers) and part["data"][0].content


@wrong("customer_text", "Do not strip")
def strips(part, speakers):
    return by_pattern(part, speakers).strip()


def chunks_of(parts):
    return [part["data"][0] for part in parts if isinstance(part["data"][0], AIMessageChunk)]


def glued(parts):
    calls = []
    for fragment in (f for chunk in chunks_of(parts) for f in chunk.tool_call_chunks):
        if fragment["name"]:
            calls.append(dict(fragment))
        else:
            calls[-1]["args"] += fragment["args"]
    return calls


@right("join_tool_calls")
def by_hand(parts):
    return [call | {"args": json.loads(call["args"])} for call in glued(parts)]


@wrong("join_tool_calls", "still JSON text")
def never_parses(parts):
    return glued(parts)


@wrong("join_tool_calls", "Add the chunks up first")
def reads_each_chunk(parts):
    return [call for chunk in chunks_of(parts) for call in chunk.tool_calls]


@wrong("join_tool_calls", "one sum for each message id")
def one_sum(parts):
    first, *rest = chunks_of(parts)
    return sum(rest, first).tool_calls


@wrong("join_tool_calls", "leave them out")
def adds_tool_results(parts):
    first, *rest = [part["data"][0] for part in parts]
    return sum(rest, first).tool_calls


@wrong("join_tool_calls", "several calls")
def first_call_only(parts):
    return by_hand(parts)[:1]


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


@wrong("build_stock_tool", "Start afresh")
def one_list_for_all_calls(ask_warehouse):
    lines = []

    @tool
    async def count_stock(products: list[str]) -> str:
        """Count the stock."""
        for product in products:
            announce(product)
            lines.append(f"{product}: {await ask_warehouse(product)}")
        return ", ".join(lines)

    return count_stock
