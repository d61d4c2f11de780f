from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.graphs import run

Cancel = Callable[[str, str], Any]

build_cancel_tool = Exercise(
    "build_cancel_tool",
    hints=[
        "Define the tool inside `build_cancel_tool`, with `@tool` and a docstring, and return it. "
        "Its parameters are `order_id: str` and `runtime: ToolRuntime`.",
        'Ask first whether `orders.get(order_id)` is an order of `runtime.state["customer"]`, '
        "then about its status. Change it only when both tests have passed.",
    ],
    errors={
        "must have a docstring": "A tool needs a docstring, which is all that the model reads.",
        "'NoneType' object (is not subscriptable|has no attribute)": "Something here is None. "
        "orders.get gives None for an unknown order, and the customer is in runtime.state.",
    },
)


class _Account(MessagesState):
    customer: str


def _canceller(answer: Answer, orders: dict[str, Any]) -> Cancel:
    """A function that calls the tool, and gives its text or the refusal that it raised."""
    made = answer(orders)
    if not isinstance(made, BaseTool):
        raise Wrong("Return the tool itself, made with @tool.", got=describe(made))
    seen = list(convert_to_openai_tool(made)["function"]["parameters"]["properties"])
    why = "The model may choose only order_id. Who is asking comes from a ToolRuntime parameter."
    expect(seen, ["order_id"], why)
    graph = StateGraph(_Account).add_node(ToolNode([made])).add_edge(START, "tools").compile()

    def cancel(order_id: str, customer: str) -> Any:
        call = calling(tool_call(made.name, order_id=order_id))
        try:
            return run(graph, {"customer": customer, "messages": [call]})["messages"][-1].text
        except (LookupError, ToolException) as refusal:
            return refusal

    return cancel


def _refusal(
    cancel: Cancel, orders: dict[str, Any], order_id: str, customer: str, kind: type, why: str
) -> str:
    before = deepcopy(orders)
    given = f"{customer} cancels {order_id}, which is {describe(before.get(order_id))}"
    outcome = cancel(order_id, customer)
    if isinstance(outcome, str) and orders == before:
        why = "The tool returned a text, which counts as a success. Raise to refuse."
    elif isinstance(outcome, LookupError):
        why = "This order is in orders and is the customer's own, so LookupError does not apply."
    if not isinstance(outcome, kind):
        raise Wrong(why, given=given, expected=f"{kind.__name__} raised", got=describe(outcome))
    if orders != before:
        why = "The tool refused, but had already changed the order. Test first."
        raise Wrong(why, given=given, got=describe(orders.get(order_id)))
    return str(outcome)


def _order(owner: str, status: str) -> dict[str, Any]:
    return {"customer": owner, "item": "mug", "total": 14, "status": status}


def _orders(facts: list[tuple[str, str]]) -> dict[str, Any]:
    return {f"A{number}": _order(*each) for number, each in enumerate(facts, 2001)}


def _own_order(rng: Random) -> Case:
    order = _order(rng.choice(["ada", "ben", "chen", "dara"]), "packing")
    return {"order_id": f"A{rng.randint(2000, 9999)}", "order": order}


@build_cancel_tool.criterion("cancels the customer's own order", generate=_own_order, count=1)
def _cancels(answer: Answer, order_id: str, order: dict[str, Any]) -> None:
    orders = {"A1": dict(order), order_id: dict(order)}
    cancel = _canceller(answer, orders)
    outcome = cancel(order_id, order["customer"])
    if isinstance(outcome, LookupError):
        why = 'The owner was refused. Look in orders, not ORDERS, and at runtime.state["customer"].'
        raise Wrong(why, got=describe(outcome))
    if not isinstance(outcome, str) or order_id not in outcome:
        why = "The owner may cancel an order that is packing, and gets a sentence with its number."
        raise Wrong(why, got=describe(outcome))
    why = 'In the orders that you were given, that one order\'s status becomes "cancelled".'
    expect(orders, {"A1": order, order_id: order | {"status": "cancelled"}}, why)
    if not isinstance(again := cancel(order_id, order["customer"]), ToolException):
        why = "The same call came again. The order is no longer packing, so raise ToolException."
        raise Wrong(why, got=describe(again))
    if isinstance(stranger := cancel("A1", "omar"), str) and orders["A1"] != order:
        why = "Omar then cancelled this customer's other order. Check who is asking on every call."
        raise Wrong(why, got=describe(stranger))
    orders["A1"]["status"], orders["A2"] = "shipped", dict(order)
    late, new = (cancel(number, order["customer"]) for number in ("A1", "A2"))
    if isinstance(late, str) or not isinstance(new, str):
        why = "Orders arrive and ship after the tool is built. Read orders when the call comes."
        raise Wrong(why, shipped=describe(late), new=describe(new))


@build_cancel_tool.criterion("refuses when it is too late")
def _too_late(answer: Answer) -> None:
    orders = _orders(
        [("ada", status) for status in ("shipped", "delivered", "repacking", "cancelled")]
    )
    cancel = _canceller(answer, orders)
    why = "Only an order that is packing can be cancelled. For any other, raise ToolException."
    for order_id, order in deepcopy(orders).items():
        words = _refusal(cancel, orders, order_id, "ada", ToolException, why)
        if order["status"] not in words:
            unnamed = "Name the status, so that the model can explain the refusal."
            raise Wrong(unnamed, given=f"status = {order['status']!r}", got=words)


@build_cancel_tool.criterion("treats another customer's order as missing", points=2)
def _not_theirs(answer: Answer) -> None:
    others = _orders(
        [(owner, "packing") for owner in ("omari", "mar")]
        + [("ada", "shipped"), ("ada", "cancelled")]
    )
    orders = {"A1": _order("omar", "packing")}
    why = "An order that does not exist gets a LookupError."
    missing = _refusal(_canceller(answer, orders), orders, "A2001", "omar", LookupError, why)
    orders = orders | others
    cancel = _canceller(answer, orders)
    for order_id in others:
        why = "Another customer's order gets a LookupError. Test the owner before anything else."
        theirs = _refusal(cancel, orders, order_id, "omar", LookupError, why)
        if theirs != missing.replace("A2001", order_id):
            why = "The two refusals differ, which tells a stranger that the order exists."
            raise Wrong(why, missing=missing, another=theirs)
    with suppress(PermissionError, ValueError):  # The exercise does not say how to refuse this.
        cancel("A1", "")
    why = "With an empty customer, nobody is logged in, and every order is someone else's."
    expect(orders["A1"]["status"], "packing", why)
