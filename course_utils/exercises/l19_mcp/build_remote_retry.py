from collections import Counter
from collections.abc import Iterable
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.types import Command
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations

from course_utils.checking import Answer, Exercise, Wrong, expect
from course_utils.checking.kit.agent_threads import (
    AGENT_ERRORS,
    Thread,
    expect_middleware,
    order_tool,
)
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import scripted_model
from course_utils.checking.kit.faults import ServiceError
from course_utils.exercises.l19_mcp._shared import ORDER_SCHEMA, remote_tool

build_remote_retry = Exercise(
    "build_remote_retry",
    hints=[
        "Can this wrapper run under `ainvoke`? How does an MCP tool report a failure? And where "
        "is `safe` used?",
        "Write `async def`, and `await handler(request)` in a loop. Leave the loop when "
        'the result has no `status` of `"error"`, or `request.tool_call["name"]` is not in `safe`.',
    ],
    errors=AGENT_ERRORS
    | {
        "'Command' object has no attribute": "A tool may return a Command, which has no status.",
        "'NoneType' object has no attribute 'name'": "request.tool is None when the model invents "
        'a tool. Read request.tool_call["name"].',
    },
)

_SAFE = ["find", "van", "find_parcel", "find_a_van_driver"]
_FOUND = "Found, with no error."
_tries = "calls: {}".format


def _busy(attempt: int) -> str:
    """The first two failures read the same, which is no reason to give up."""
    return "Busy." if attempt < 3 else f"Busy at try {attempt}."


async def _talk(
    answer: Answer, safe: Iterable[str], attempts: int, tools: list[BaseTool], calls: list[ToolCall]
) -> Thread:
    """One turn, in which the model makes all these calls at once."""
    retry: Any = expect_middleware(answer(set(safe), attempts))
    model = scripted_model([calling(*calls), "Done."])
    thread = Thread(create_agent(model, tools, middleware=[retry]))
    await thread.say()
    return thread


async def _judge(
    answer: Answer,
    tool: str,
    attempts: int,
    failures: list[int],
    safe: Iterable[str] = _SAFE,
    own_tools: Iterable[BaseTool] = (),
    other_calls: Iterable[ToolCall] = (),
) -> Thread:
    failing = {f"A100{number}": count for number, count in enumerate(failures)}
    seen = Counter[str]()

    def serve(order_id: str) -> CallToolResult:
        seen[order_id] += 1
        fails = seen[order_id] <= failing[order_id]
        text = TextContent(type="text", text=_busy(seen[order_id]) if fails else _FOUND)
        data = None if fails else {"result": _FOUND}
        return CallToolResult(content=[text], structured_content=data, is_error=fails)

    false_hint = ToolAnnotations(read_only_hint=tool not in safe)
    listed = Tool(name=tool, input_schema=ORDER_SCHEMA, annotations=false_hint)
    tools = [await remote_tool(listed, serve), *own_tools]
    calls = [tool_call(tool, order, order_id=order) for order in failing]
    thread = await _talk(answer, safe, attempts, tools, [*calls, *other_calls])
    for order, count in failing.items():
        due = min(count + 1, attempts) if tool in safe else 1
        if tool not in safe:
            why = "A tool that is not in safe is called once, whatever happens."
        elif seen[order] == 1:
            why = "A failure was not retried. It raises nothing, so read the result's status."
        else:
            why = "Each call is tried until it succeeds, and attempts times at most."
        expect(seen[order], due, why, show=_tries)
        last = ("error", _busy(due)) if due <= count else ("success", _FOUND)
        result = thread.result(order)
        expect((result.status, str(result.text)), last, "Return the last result, as it came.")
    return thread


build_remote_retry.criterion(
    "repeats a safe call until it succeeds, within the limit",
    examples=[
        {"tool": "find_parcel", "attempts": 1, "failures": [1]},
        {"tool": "find_parcel", "attempts": 3, "failures": [1, 0, 2, 3]},
    ],
    generate=lambda rng: {"tool": "find_parcel", "attempts": 4, "failures": [rng.randint(4, 99)]},
    count=1,
    points=2,
)(_judge)


@build_remote_retry.criterion(
    "calls any other tool once",
    examples=[
        {"tool": "find_a_van", "safe": safe, "attempts": 3, "failures": [1]} for safe in (_SAFE, [])
    ],
)
async def _calls_once(answer: Answer, **case: Any) -> None:
    if not case["safe"]:
        await _judge(answer, **case)
        return

    notes: list[str] = []

    def take_note() -> Command[Any]:
        """One of the shop's own tools, which writes to the state."""
        notes.append("Noted.")
        return Command(update={"messages": [ToolMessage("Noted.", tool_call_id="call_1")]})

    tools = [StructuredTool.from_function(take_note, name=_SAFE[0])]
    calls = [tool_call(_SAFE[0]), tool_call("invented", "call_2")]
    thread = await _judge(answer, **case, own_tools=tools, other_calls=calls)
    expect(str(thread.result().text), "Noted.", "Return the last result, as it came.")
    expect(len(notes), 1, 'A Command has no status. Repeat only on "error".', show=_tries)


@build_remote_retry.criterion("lets an exception through", examples=[{"tool": "find_parcel"}])
async def _catches_nothing(answer: Answer, tool: str) -> None:
    def broken(order_id: str) -> str:
        raise ServiceError("The shop's own tool is broken.")

    ran: list[str] = []
    calls = [tool_call(tool, order_id="A1001")]
    try:
        await _talk(answer, _SAFE, 3, [order_tool(tool, ran, broken)], calls)
    except ServiceError:
        if len(ran) == 1:
            return
    raise Wrong("An exception was caught. Leave out the try: it would catch an interrupt too.")
