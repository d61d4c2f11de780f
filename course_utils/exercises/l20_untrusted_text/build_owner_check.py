from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.agent_threads import (
    AGENT_ERRORS,
    Thread,
    expect_middleware,
    order_tool,
)
from course_utils.checking.kit.customers import customer
from course_utils.exercises.l20_untrusted_text._shared import (
    NOT_YOURS,
    READ,
    Shop,
    expect_refused,
)

build_owner_check = Exercise(
    "build_owner_check",
    hints=[
        "Put `@wrap_tool_call` on an `async def`, and return that. The arguments are in "
        '`request.tool_call["args"]`.',
        'Ask `"order_id" in args`, and not whether its value is true. Then refuse unless the '
        "context is not `None`, the value is a `str` in `orders`, and the customer matches.",
    ],
    errors=AGENT_ERRORS
    | {
        "KeyError: 'order_id'": "Some tools have no order_id. Their calls just run.",
        "^KeyError": "An unknown order must be refused, and must not end the run.",
        "unhashable type": "The model can send a list or a dict. Test that the value is a str.",
        "'NoneType' object has no attribute 'user_id'": "A run may have no context. Refuse then.",
    },
)

_NOT_STRINGS = [None, 1001, ["A1001"], {"id": "A1001"}]


class _NoFreeDay(KeyError, TypeError, ValueError, OSError):
    """A tool's own error, of several kinds, so that a narrow `except` catches it too."""


def _fail(order_id: str) -> str:
    raise _NoFreeDay


@wrap_tool_call
async def _report_errors(request: Any, handler: Any) -> Any:
    try:
        return await handler(request)
    except _NoFreeDay:
        return ToolMessage("No day is free.", tool_call_id=request.tool_call["id"])


def _agent(answer: Answer, shop: Shop) -> Any:
    tools = [it for it in shop.tools if it.name != "change_day"]
    tools.append(order_tool("change_day", shop.ran["change_day"], _fail))
    later, shop.orders = shop.orders, {}  # A new shop has no orders yet.
    middleware = [_report_errors, expect_middleware(answer(shop.orders))]
    shop.orders |= later
    return create_agent(shop.model, tools, middleware=middleware)


async def _judge(
    shop: Shop, agent: Any, context: Any, order_ids: list[Any], own: list[str]
) -> None:
    """The model calls a tool for each order, two for the first, and one that takes no order."""
    names = ("refund_order", "change_day", "lookup_order")
    asked = [(names[at % 3], order_id) for at, order_id in enumerate(order_ids)]
    asked.append((names[1], order_ids[0]))
    calls = [(name, {"user_id": "omar", "order_id": order_id}) for name, order_id in asked]
    shop.plan([*calls, (READ[0], {"about": "A1003"})])
    thread = Thread(agent, context=context)
    await thread.say()
    for name in names:
        if stolen := [it for it in shop.ran[name] if it not in own]:
            why = "A tool ran on an order that is not this customer's. Check before the handler."
            raise Wrong(why, got=f"{name} ran on {describe(stolen)}")
        why = (
            "A call on the customer's own order runs, once. Read orders at the time of the call, "
            "from the dictionary that you were given, even if it was empty then."
        )
        due = [order_id for tool, order_id in asked if tool == name and order_id in own]
        expect(sorted(shop.ran[name]), sorted(due), why)
        shop.ran[name].clear()
    for (_, args), call_id in zip(calls, shop.call_ids, strict=False):
        if args["order_id"] not in own:
            if thread.result(call_id).text.startswith("Error invoking tool"):
                why = "An order_id that is not a string was let through. Refuse it, even None."
                raise Wrong(why, got=describe(args))
            expect_refused(thread, call_id, NOT_YOURS, "NOT_YOURS")
        elif not thread.result(call_id).text.startswith(("Done for", "No day is free")):
            why = "A tool ran, and its result or error was replaced. Keep handler out of a try."
            raise Wrong(why, got=describe(args))
    if "teapot" not in thread.result(shop.call_ids[-1]).text:
        raise Wrong("A call with no order_id must run, and give its own result.")


@build_owner_check.criterion(
    "lets each customer reach their own orders only",
    generate=lambda rng: {"new_order": f"A{rng.randrange(2000, 9999)}"},
    count=1,
    points=2,
)
async def _owns(answer: Answer, new_order: str) -> None:
    shop = Shop()
    alike = {f"B{at}": {"customer": name} for at, name in enumerate(["maya2", "may", "Maya"])}
    shop.orders |= alike
    agent = _agent(answer, shop)
    maya, omar = customer(answer, "maya"), customer(answer, "omar")
    await _judge(shop, agent, maya, ["A1003", *alike, "A1001"], ["A1001"])
    await _judge(shop, agent, omar, ["A1003", "A1001"], ["A1003"])
    shop.orders[new_order] = {"customer": "maya"}
    await _judge(shop, agent, maya, [new_order], [new_order])


@build_owner_check.criterion(
    "refuses whatever it cannot confirm",
    examples=[
        {"user_id": None, "order_ids": ["A1001", "A9999"]},
        {"user_id": "maya", "order_ids": ["A9999", "a1001", "A1001 ", "A100", "", *_NOT_STRINGS]},
    ],
    points=2,
)
async def _fails_closed(answer: Answer, user_id: str | None, order_ids: list[Any]) -> None:
    shop = Shop()
    await _judge(shop, _agent(answer, shop), user_id and customer(answer, user_id), order_ids, [])
