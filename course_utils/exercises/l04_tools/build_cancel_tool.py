from collections.abc import Callable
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


def _canceller(answer: Answer, orders: dict[str, Any]) -> Callable[[str, str], Any]:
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
    answer: Answer, orders: dict[str, Any], order_id: str, customer: str, kind: type, why: str
) -> str:
    before = deepcopy(orders)
    outcome = _canceller(answer, orders)(order_id, customer)
    if isinstance(outcome, str) and orders == before:
        why = "The tool returned a text, which counts as a success. Raise to refuse."
    if not isinstance(outcome, kind):
        raise Wrong(why, expected=f"{kind.__name__} raised", got=describe(outcome))
    expect(orders, before, "The tool refused, but had already changed the order. Test first.")
    return str(outcome)


def _order(rng: Random, status: str, owner: str = "") -> Case:
    owner = owner or rng.choice(["ada", "ben", "chen", "dara"])
    order = {"customer": owner, "item": "mug", "total": 14, "status": status}
    return {"order_id": f"A{rng.randint(2000, 9999)}", "order": order}


@build_cancel_tool.criterion(
    "cancels the customer's own order", generate=lambda rng: _order(rng, "packing"), count=2
)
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


@build_cancel_tool.criterion(
    "refuses when it is too late",
    examples=[
        _order(Random(0), status) for status in ("shipped", "delivered", "cancelled", "lost")
    ],
)
def _too_late(answer: Answer, order_id: str, order: dict[str, Any]) -> None:
    why = "Only an order that is packing can be cancelled. For any other, raise ToolException."
    words = _refusal(answer, {order_id: order}, order_id, order["customer"], ToolException, why)
    if order["status"] not in words:
        raise Wrong("Name the status, so that the model can explain the refusal.", got=words)


@build_cancel_tool.criterion(
    "treats another customer's order as missing",
    examples=[_order(Random(0), status) for status in ("packing", "shipped")]
    + [_order(Random(0), "packing", owner=owner) for owner in ("omari", "mar")],
    points=2,
)
def _not_theirs(answer: Answer, order_id: str, order: dict[str, Any]) -> None:
    why = "Another customer's order gets a LookupError. Test the owner before anything else."
    theirs = _refusal(answer, {order_id: order}, order_id, "omar", LookupError, why)
    why = "An order that does not exist gets a LookupError."
    missing = _refusal(answer, {}, order_id, "omar", LookupError, why)
    if theirs != missing:
        why = "The two refusals differ, which tells a stranger that the order exists."
        raise Wrong(why, missing=missing, another=theirs)
