from contextlib import suppress
from random import Random
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.faults import outages
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.restarts import earlier_process
from course_utils.exercises.l16_capstone._shared import (
    Shop,
    about_orders,
    is_declined,
    show_orders,
    some_orders,
)

build_shop_tools = Exercise(
    "build_shop_tools",
    hints=[
        "Both tools begin with the same test, so put it in a helper inside `build_tools`. "
        "`runtime.state` is the graph's state.",
        "A customer who asks twice makes two calls with different ids. Make the key from the "
        "order's number.",
    ],
    errors={
        "KeyError: 'approved'": "approved is absent until the first review.",
        "^LookupError": "Maya's own order was refused. Read it with shop.find_order.",
    },
    show=show_orders,
)


class _ToolState(MessagesState):
    customer: str
    approved: list[str]


class _Tools:
    def __init__(self, answer: Answer, shop: Shop) -> None:
        self.shop = shop
        tools = expect_type(answer(self.shop), list)
        if not all(isinstance(each, BaseTool) for each in tools):
            raise Wrong("Each item must be a tool. Is @tool missing?", got=describe(tools))
        expect(
            {each.name: list(each.args) for each in tools},
            {"lookup_order": ["order_id"], "refund_order": ["order_id"]},
            "Return these two tools. Anything else that they need comes from ToolRuntime.",
        )
        builder = StateGraph(_ToolState).add_node(ToolNode(tools)).add_edge(START, "tools")
        self.graph: Any = builder.compile()

    def call(self, name: str, order_id: str, call_id: str = "call_1", **state: Any) -> str:
        inputs = {
            "messages": [about_orders((name, order_id, call_id))],
            "customer": "maya",
            **state,
        }
        return run(self.graph, inputs, on_thread(f"thread-{call_id}"))["messages"][-1].text


@build_shop_tools.criterion("looks up the customer's order", generate=some_orders, count=1)
def _looks_up(answer: Answer, orders: dict[str, Any]) -> None:
    tools, number = _Tools(answer, Shop(orders)), next(iter(orders))
    text = tools.call("lookup_order", number, approved=["call_1"])
    expect(tools.shop.paid, [], "Looking up an order must pay nothing.")
    if number not in text or orders[number]["status"] not in text:
        raise Wrong("The result must hold the order's number and status.", got=describe(text))
    orders[number] = orders[number] | {"status": "lost"}
    if "lost" not in (text := tools.call("lookup_order", number)):
        raise Wrong("The order's status has changed. Ask shop on every call.", got=describe(text))
    try:
        tools.call("lookup_order", list(orders)[-1], customer="omar")
    except LookupError:
        raise Wrong("Omar was refused his own order. Read customer on every call.") from None


@build_shop_tools.criterion("keeps others' orders secret", generate=some_orders, count=1)
def _refuses(answer: Answer, orders: dict[str, Any]) -> None:
    omars = list(orders)[-1]
    tools = _Tools(answer, Shop(orders))
    for name in ("lookup_order", "refund_order"):
        refusals = []
        for known, customer, approved in [
            ({}, "oma", ["call_1"]),
            (orders, "oma", ["call_1"]),
            (orders, "omara", []),
        ]:
            tools.shop.orders = known
            try:
                got = tools.call(name, omars, customer=customer, approved=approved)
            except LookupError as error:
                refusals.append(str(error))
            else:
                why = "A customer asked about an order that is not hers. Raise LookupError."
                raise Wrong(why, call=f"{name}({omars!r}), by {customer}", got=describe(got))
        expect(refusals[0], refusals[1], "Different words tell a stranger which orders exist.")
    expect(tools.shop.payments, {}, "Money went out before the refusal.")
    tools.shop.fault = ConnectionError("The order system is down.")
    try:
        with suppress(ConnectionError, ToolException):
            tools.call("lookup_order", omars, customer="omar")
    except LookupError as error:
        if str(error) == refusals[0]:
            why = "The shop was down, and Omar was told that he has no such order."
            raise Wrong(f"{why} Let the error through.") from None


@build_shop_tools.criterion("pays only an approved call", generate=some_orders, count=1)
def _needs_approval(answer: Answer, orders: dict[str, Any]) -> None:
    tools, number = _Tools(answer, Shop(orders)), next(iter(orders))
    states: list[dict[str, Any]] = [
        {},
        {"approved": []},
        {"approved": ["call_19", "call_", number]},
    ]
    for state in states:
        text = tools.call("refund_order", number, "call_1", **state)
        expect(tools.shop.paid, [], "This call's own id was not in approved, yet it paid.")
        if not is_declined(text):
            raise Wrong("A call that is not approved returns DECLINED.", got=describe(text))
    text = tools.call("refund_order", number, approved=["call_0", "call_1", "call_2"])
    total = orders[number]["total"]
    expect(
        tools.shop.paid, [total], "A call whose id is anywhere in approved pays the order's total."
    )
    if str(total) not in text:
        raise Wrong("The result must tell the model the amount.", got=describe(text))

    number, excuses = list(orders)[1], {}
    for fault in outages()[:2] + outages()[-2:]:
        tools.shop.bank_fault = fault
        with suppress(type(fault), ToolException):
            excuses[tools.call("refund_order", number, approved=["call_1"])] = fault
    tools.shop.bank_fault = None
    text = tools.call("refund_order", number, approved=["call_1"])
    why = "The bank is back, and the refund was not paid. A failed payment must not count as made."
    expect(tools.shop.paid, [total, orders[number]["total"]], why)
    if text in excuses:
        why = "The bank raised, and the tool said that it had paid. Let the error through."
        raise Wrong(why, bank=repr(excuses[text]), got=describe(text))


def _at_one_price(rng: Random) -> Case:
    orders, price = some_orders(rng)["orders"], {"total": rng.randint(101, 999)}
    return {"orders": {number: order | price for number, order in orders.items()}}


@build_shop_tools.criterion("pays each order once", generate=_at_one_price, count=1)
def _pays_once(answer: Answer, orders: dict[str, Any]) -> None:
    shop, (first, second, others) = Shop(orders), orders
    total = orders[first]["total"]
    with earlier_process(answer) as earlier:
        tools = _Tools(earlier, shop)
        for call_id, number in enumerate([first, first, second]):
            tools.call("refund_order", number, str(call_id), approved=[str(call_id)])
    why = "A key must be the same for one order, and differ between two, even at one price."
    known = {
        "A second call, on another thread, paid an order again. The key must be the same for one "
        "order, whichever call or thread asks.": [total] * 3,
        "Two orders at one price shared a key, so one was not paid. Use its number.": [total],
    }
    expect(shop.paid, [total, total], why, known)
    tools = _Tools(answer, shop)
    tools.call("refund_order", first, approved=["call_1"])
    why = "After a restart it paid again. The clock, hash() and variables all differ by then."
    expect(shop.paid, [total, total], why)
    orders[first] = orders[first] | {"status": orders[others]["status"]}
    tools.call("refund_order", first, approved=["call_1"])
    why = "The order's status changed, and it was paid again. Make the key from its number alone."
    expect(shop.paid, [total, total], why)
    with suppress(LookupError):
        tools.call("refund_order", first.lower(), approved=["call_1"])
    why = "The number came in small letters, and found the same order under another key."
    expect(shop.paid, [total, total], why)
