"""Reaches a real MCP server inside this process."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import jsonschema  # noqa: F401 (The client's first call would load it, in the answer's time.)
from fastmcp import FastMCP
from langchain_core._api import suppress_langchain_beta_warning
from langchain_core.tools import BaseTool

with suppress_langchain_beta_warning():
    from langchain.mcp import MCPAdapter


async def tools_of(server: FastMCP) -> dict[str, BaseTool]:
    return {tool.name: tool for tool in await MCPAdapter(server).list_tools()}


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
