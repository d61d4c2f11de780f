import json
from collections.abc import Awaitable, Callable
from enum import Enum
from typing import Any

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import tool_call
from course_utils.checking.kit.faults import outages
from course_utils.exercises.l19_mcp._shared import MCPAdapter, quietly

build_carrier_server = Exercise(
    "build_carrier_server",
    hints=[
        "Make the server inside the function, with `mask_error_details=True`, and define both "
        "tools there, where they can see `depot`.",
        "With masking on, only a `ToolError` keeps its text. Raise it before `depot.set_day`. "
        "The depot's own would keep its text too, so put a `try` around each call to the depot.",
        'Type the day as `Literal["Monday", ...]`, and mark the first tool with '
        '`annotations={"readOnlyHint": True}`.',
    ],
)

_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]


class _Depot:
    def __init__(self) -> None:
        self.parcels = {
            "A1001": {"place": "delivered", "day": "Monday"},
            "A1002": {"place": "Leeds, to be delivered", "day": "not yet set"},
        }
        self.changes: list[tuple[str, object]] = []
        self.faults: dict[str, Exception] = {}

    def find(self, order_id: str) -> dict[str, str] | None:
        if "find" in self.faults:
            raise self.faults["find"]
        return dict(self.parcels[order_id]) if order_id in self.parcels else None

    def set_day(self, order_id: str, day: str) -> None:
        if "set_day" in self.faults:
            raise self.faults["set_day"]
        self.changes.append((order_id, day))
        self.parcels.get(order_id, {})["day"] = day


class _Carrier:
    def __init__(self, depot: _Depot, tools: dict[str, BaseTool]) -> None:
        self.depot, self.tools = depot, tools
        got = {name: sorted(tool.args) for name, tool in self.tools.items()}
        expected = {"track_parcel": ["order_id"], "change_day": ["day", "order_id"]}
        expect(got, expected, "The server needs just these tools, each under @server.tool.")

    @quietly()
    async def call(self, name: str, **args: str) -> ToolMessage:
        return await self.tools[name].ainvoke({"type": "tool_call", **tool_call(name, **args)})

    async def succeeds(self, name: str, **args: str) -> ToolMessage:
        result = await self.call(name, **args)
        if result.status == "error":
            why = "A good call failed. Was it refused, or did the tool's own code raise?"
            if name == "change_day" and "delivered" in result.text.lower():
                place = self.depot.parcels[args["order_id"]]["place"]
                why = f'The place is "{place}". Refuse only when it is exactly "delivered".'
            raise Wrong(why, call=f"{name}({args})", got=describe(result.text))
        return result

    async def fails(self, name: str, **args: str) -> str:
        result = await self.call(name, **args)
        why = "A call that must fail changed the depot. Test first, and change last."
        expect(self.depot.changes, [], why)
        if result.status != "error":
            why = "This call must fail. A text that you return is a success, so raise."
            raise Wrong(why, call=f"{name}({args})", got=describe(result.text))
        return str(result.text)


def _connected(judge: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    """Gives a judge the learner's server, over one connection for all its calls."""

    async def connect(answer: Answer, **case: Any) -> None:
        depot = _Depot()
        async with MCPAdapter(expect_type(answer(depot), FastMCP)) as adapter:
            tools = {tool.name: tool for tool in await adapter.list_tools()}
            await judge(_Carrier(depot, tools), **case)

    return connect


@build_carrier_server.criterion(
    "tracks a parcel, and changes its day",
    generate=lambda rng: {"days": rng.sample(_WEEKDAYS, 5)},
    count=1,
)
@_connected
async def _works(carrier: _Carrier, days: list[str]) -> None:
    await carrier.succeeds("track_parcel", order_id="A1002")  # A copy kept now would go stale.
    for day in days:
        await carrier.succeeds("change_day", order_id="A1002", day=day)
    why = "Call set_day once per change, with the order and then the day."
    if any(isinstance(day, Enum) and day not in days for _, day in carrier.depot.changes):
        why = "The depot was given a member of an Enum. Pass its value, the day as a string."
    expect(carrier.depot.changes, [("A1002", it) for it in days], why)
    for order_id, parcel in carrier.depot.parcels.items():
        result = await carrier.succeeds("track_parcel", order_id=order_id)
        got = result.artifact["structured_content"] if result.artifact else result.text
        expect(got, parcel, "track_parcel returns the depot's dictionary, as it is now.")


@build_carrier_server.criterion("describes its tools to a stranger")
@_connected
async def _describes(carrier: _Carrier) -> None:
    for name, tool in carrier.tools.items():
        if not tool.description.strip():
            raise Wrong("A tool has no description. Give it a docstring.", tool=name)
        about: Any = (tool.metadata or {})["mcp"].get("tool", {})
        is_marked = bool(about.get("annotations", {}).get("read_only_hint"))
        if is_marked != (name == "track_parcel"):
            raise Wrong("Only the tool that changes nothing has readOnlyHint.", tool=name)
    schema = carrier.tools["change_day"].args["day"]
    if not all(day in json.dumps(schema) for day in _WEEKDAYS):
        raise Wrong("The schema must list the five days. Use a Literal.", got=describe(schema))
    if any(word in json.dumps(schema) for word in ("null", '"default"')):
        why = "The caller must choose the day, so it has no default and is never None."
        raise Wrong(why, got=describe(schema))
    if any(f'"{day}"' in json.dumps(schema) for day in ("Saturday", "Sunday")):
        raise Wrong("The schema lists a day that is not allowed.", got=describe(schema))
    for day in ("Saturday", "Mon"):
        await carrier.fails("change_day", order_id="A1002", day=day)


@build_carrier_server.criterion("tells the caller what was wrong with a request")
@_connected
async def _refuses(carrier: _Carrier) -> None:
    for word, name, args in [
        ("A9999", "track_parcel", {"order_id": "A9999"}),
        ("A9999", "change_day", {"order_id": "A9999", "day": "Friday"}),
        ("delivered", "change_day", {"order_id": "A1001", "day": "Friday"}),
    ]:
        text = await carrier.fails(name, **args)
        if word.lower() not in text.lower():
            why = "The caller is not told the reason. Only a ToolError's text gets through."
            rows = {"call": f"{name}({args})", "expected": f"a text with {word!r}"}
            raise Wrong(why, **rows, got=describe(text))


@build_carrier_server.criterion("keeps the depot's own errors to itself")
@_connected
async def _masks(carrier: _Carrier) -> None:
    kinds = [*(type(error) for error in outages() if type(error) is not OSError), ToolError]
    for method, name, args, tried in [
        ("find", "track_parcel", {}, kinds),
        ("find", "change_day", {"day": "Friday"}, [ValueError, ToolError]),
        ("set_day", "change_day", {"day": "Friday"}, kinds),
    ]:
        for kind in tried:
            carrier.depot.faults = {method: kind("s3cret is refused. The password is s3cret.")}
            if "s3cret" in (text := await carrier.fails(name, order_id="A1002", **args)):
                why = "The depot's error reached the client. Mask it, and copy it into no message."
                if kind is ToolError:
                    why = "The depot raised a ToolError, which is never masked. Raise your own."
                raise Wrong(why, got=describe(text))
