"""MCP tools and servers inside this process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import jsonschema  # noqa: F401 (The client's first call would load it, in the answer's time.)
from langchain_core._api import suppress_langchain_beta_warning
from langchain_core.tools import BaseTool
from mcp.types import CallToolResult, Tool

with suppress_langchain_beta_warning():
    from langchain.mcp import MCPAdapter as MCPAdapter
    from langchain.mcp import as_langchain_tool

ORDER_SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}},
    "required": ["order_id"],
}


class _Client(nullcontext[None]):
    """What the adapter's tools use of a client."""

    server_info = None

    def __init__(self, serve: Callable[..., CallToolResult]) -> None:
        super().__init__()
        self._serve = serve

    async def call_tool(self, name: str, args: dict[str, Any], **_: Any) -> CallToolResult:
        await asyncio.sleep(0)  # Parallel calls overlap, as they do over a connection.
        return self._serve(**args)


async def remote_tool(listed: Tool, serve: Callable[..., CallToolResult]) -> BaseTool:
    """The adapter's own tool, with `serve` for a server, where an answer meets only the tool."""
    client: Any = _Client(serve)
    return await as_langchain_tool(listed, client)


@asynccontextmanager
async def quietly() -> AsyncIterator[None]:
    """For a judge that makes a server fail, whose log of that would bury the feedback."""
    logger = logging.getLogger("fastmcp")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
