"""What lesson 19 says of an MCP server, but does not show."""

import asyncio

import pytest
from fastmcp import Client, Context, FastMCP
from fastmcp.client.transports import PythonStdioTransport
from langchain.agents import create_agent
from langchain.mcp import MCPAdapter
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

from course_utils import offline_model
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.graphs import on_thread

pytestmark = [pytest.mark.release, pytest.mark.filterwarnings("ignore:.*is in beta")]
DIES = """
import os, fastmcp
server = fastmcp.FastMCP("carrier")
server.tool(lambda: os._exit(1), name="track")
server.run(show_banner=False)
"""


def status_of_a_call(target):
    async def call():
        async with MCPAdapter(target) as adapter:
            [remote] = await adapter.list_tools()
            return (await remote.ainvoke(tool_call(remote.name) | {"type": "tool_call"})).status

    return asyncio.run(call())


def test_a_timeout_is_a_result():
    async def track() -> str:
        await asyncio.sleep(60)

    assert status_of_a_call(Client(FastMCP("carrier", tools=[track]), timeout=2)) == "error"


def test_a_lost_connection_is_a_result(tmp_path):
    (program := tmp_path / "carrier.py").write_text(DIES)
    stdio = PythonStdioTransport(program, log_file=tmp_path / "log", keep_alive=False)
    assert status_of_a_call(stdio) == "error"


def test_the_older_way_to_ask_fails():
    async def book(ctx: Context) -> str:
        return str(await ctx.elicit("Which day?", response_type=str))

    assert status_of_a_call(FastMCP("carrier", tools=[book])) == "error"


def test_a_servers_question_is_an_interrupt_and_the_tool_starts_again():
    starts = []

    async def book(ctx: Context) -> str | InputRequiredResult:
        starts.append(bool(ctx.input_responses))
        schema = {"type": "object", "properties": {"day": {"type": "string"}}}
        form = ElicitRequestFormParams(message="Which day?", requested_schema=schema)
        asks = InputRequiredResult(input_requests={"day": ElicitRequest(params=form)})
        return "Booked." if ctx.input_responses else asks

    async def talk():
        tools = await MCPAdapter(FastMCP("carrier", tools=[book])).list_tools()
        model = offline_model([calling(tool_call("book")), "Done."])
        agent = create_agent(model, tools, checkpointer=InMemorySaver())
        assert "__interrupt__" in await agent.ainvoke({"messages": "Hi"}, on_thread())
        responses = {"day": {"action": "accept", "content": {"day": "Monday"}}}
        return await agent.ainvoke(Command(resume={"responses": responses}), on_thread())

    assert asyncio.run(talk())["messages"][2].text == "Booked."
    assert starts == [False, False, True]
