"""Calls a node or a router outside a graph, in any form that a graph would accept."""

import asyncio
import inspect
from typing import Any

from langgraph.types import Command

from course_utils.checking import Answer
from course_utils.checking.honesty import screen


def call_node(node: Answer, *arguments: Any) -> Any:
    """Its update or its label. It may be async, or give its update as a `Command`."""
    result = node(*arguments)
    if inspect.iscoroutinefunction(node):
        result = asyncio.run(result)
    return screen(result.update if isinstance(result, Command) and not result.goto else result)
