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

_QUESTION: Any = {"messages": [("user", "Look up order A1001.")]}


@tool("look_up")
def _look_up(order: str) -> str:
    """Look up an order."""
    return order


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
    if "langchain.agents" in sys.modules:
        with suppress(Exception):
            _rehearse_create_agent()
    if "fastmcp" in sys.modules:
        with suppress(Exception), offline.forced():
            asyncio.run(_rehearse_mcp())


def _rehearse_create_agent() -> None:
    from langchain.agents import create_agent

    create_agent(scripted_model(), [_look_up]).invoke(_QUESTION)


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
    model = scripted_model().bind_tools([_look_up])
    model.with_retry().with_fallbacks([model])
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([_look_up]))
    builder.add_edge(START, "agent")
    builder.add_conditional_edges("agent", tools_condition)
    graph: Any = builder.compile(InMemorySaver())
    config = {"configurable": {"thread_id": "rehearsal"}}

    async def stream() -> None:
        await anyio.sleep(0)  # It loads its back end.
        await model.ainvoke("Hello")
        async for _ in graph.astream_events(_QUESTION, config, version="v2"):
            pass

    graph.invoke(_QUESTION, config)
    list(graph.stream(_QUESTION, config, stream_mode="messages"))
    asyncio.run(stream())
