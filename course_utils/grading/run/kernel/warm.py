"""Pays once, before any kernel is forked, what each would pay on first use."""

import asyncio
import sys
import warnings
from contextlib import suppress
from typing import Any

import anyio
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils import offline
from course_utils.checking.kit.conditions import scripted_model
from course_utils.checking.runner import shortest_first
from course_utils.exercises import find_exercise


def load(imports: list[str], exercises: list[str], seed: str) -> None:
    """What fails here fails again in the cell that needs it, where it is reported."""
    for statement in imports:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            exec(statement, {})
    for exercise in exercises:
        with suppress(Exception):
            found = find_exercise(exercise)
            for criterion in found.criteria:
                shortest_first(criterion, seed, found.show)
    if "fastmcp" in sys.modules:
        with suppress(Exception), offline.forced():
            asyncio.run(_rehearse_mcp())


async def _rehearse_mcp() -> None:
    from fastmcp import Client, FastMCP

    server = FastMCP("rehearsal")

    @server.tool
    async def look_up(order: str) -> str:
        """Look up an order."""
        return order

    async with Client(server) as client:
        await client.list_tools()
        await client.call_tool("look_up", {"order": "A1001"})


def rehearse() -> None:
    """Run a small agent each way, which builds the schemas and imports that libraries put off."""

    @tool
    def look_up(order: str) -> str:
        """Look up an order."""
        return order

    model = scripted_model().bind_tools([look_up])
    model.with_retry().with_fallbacks([model])
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([look_up]))
    builder.add_edge(START, "agent")
    builder.add_conditional_edges("agent", tools_condition)
    graph: Any = builder.compile(InMemorySaver())
    inputs = {"messages": [("user", "Look up order A1001.")]}
    config = {"configurable": {"thread_id": "rehearsal"}}

    async def stream() -> None:
        await anyio.sleep(0)  # It loads its back end.
        await model.ainvoke("Hello")
        async for _ in graph.astream_events(inputs, config, version="v2"):
            pass

    graph.invoke(inputs, config)
    list(graph.stream(inputs, config, stream_mode="messages"))
    asyncio.run(stream())
