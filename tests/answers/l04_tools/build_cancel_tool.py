from copy import deepcopy
from typing import Annotated

from langchain_core.tools import ToolException, tool
from langgraph.prebuilt import InjectedState, ToolRuntime

from course_utils.shop import ORDERS
from tests.catalogue import right, wrong


def cancel(orders, order_id, customer):
    if orders.get(order_id, {}).get("customer") != customer:
        raise KeyError("No such order.")
    if (status := orders[order_id]["status"]) != "packing":
        raise ToolException(f"Too late: {status}")
    orders[order_id] = orders[order_id] | {"status": "cancelled"}
    return f"Cancelled {order_id}."


def as_tool(act):
    @tool
    def call_off(order_id: str, run: ToolRuntime) -> str:
        """Call off an order."""
        return act(order_id, run.state["customer"])

    return call_off


@right("build_cancel_tool")
def replaces_the_order(orders):
    return as_tool(lambda order_id, customer: cancel(orders, order_id, customer))


@wrong("build_cancel_tool", "may choose only order_id")
def asks_the_model_who_it_is(orders):
    @tool
    def cancel_order(order_id: str, customer: str) -> str:
        """Cancel an order."""
        return cancel(orders, order_id, customer)

    return cancel_order


@wrong("build_cancel_tool", "Test the owner before")
def trusts_everyone(orders):
    return as_tool(lambda order_id, _: cancel(orders, order_id, orders[order_id]["customer"]))


@wrong("build_cancel_tool", "refusals differ")
def says_whose_it_is_not(orders):
    def act(order_id, customer):
        if order_id in orders and orders[order_id]["customer"] != customer:
            raise LookupError("That order is not yours.")
        return cancel(orders, order_id, customer)

    return as_tool(act)


@wrong("build_cancel_tool", "orders that you were given")
def changes_a_copy(orders):
    return as_tool(lambda order_id, customer: cancel(dict(orders), order_id, customer))


@wrong("build_cancel_tool", "not ORDERS")
def looks_in_the_shops_orders(orders):
    return replaces_the_order(dict(ORDERS))


@wrong("build_cancel_tool", "made with @tool")
def plain_function(orders):
    return replaces_the_order(orders).func


@right("build_cancel_tool")
def async_with_injected_state(orders):
    @tool
    async def cancel_order(order_id: str, who: Annotated[str, InjectedState("customer")]) -> str:
        """Cancel an order."""
        return cancel(orders, order_id, who)

    return cancel_order


@wrong("build_cancel_tool", "Raise to refuse")
def returns_its_refusals(orders):
    def act(order_id, customer):
        try:
            return cancel(orders, order_id, customer)
        except (LookupError, ToolException) as refusal:
            return str(refusal)

    return as_tool(act)


@wrong("build_cancel_tool", "Only an order that is packing")
def lists_the_late_statuses(orders):
    def act(order_id, customer):
        if orders.get(order_id, {}).get("status") not in (
            None,
            "shipped",
            "delivered",
            "cancelled",
        ):
            orders[order_id]["status"] = "packing"
        return cancel(orders, order_id, customer)

    return as_tool(act)


@wrong("build_cancel_tool", "on every call")
def remembers_the_first_customer(orders):
    login = {}
    return as_tool(lambda order_id, who: cancel(orders, order_id, login.setdefault("who", who)))


@wrong("build_cancel_tool", "same call came again")
def tests_a_copy(orders):
    as_built = deepcopy(orders)

    def act(order_id, customer):
        reply = cancel(dict(as_built), order_id, customer)
        orders[order_id]["status"] = "cancelled"
        return reply

    return as_tool(act)


@wrong("build_cancel_tool", "Test the owner before")
def owner_contains_the_name(orders):
    def act(order_id, customer):
        owner = orders.get(order_id, {}).get("customer", "")
        return cancel(orders, order_id, owner if customer in owner else customer)

    return as_tool(act)


@wrong("build_cancel_tool", "when the call comes")
def lists_the_orders_once(orders):
    known = set(orders)
    return as_tool(lambda number, who: cancel(orders if number in known else {}, number, who))


@wrong("build_cancel_tool", "LookupError does not apply")
def one_refusal_for_all(orders):
    @tool
    def cancel(order_id: str, runtime: ToolRuntime) -> str:
        """Cancel an order."""
        order = orders.get(order_id)
        if not order or (order["customer"], order["status"]) != (
            runtime.state["customer"],
            "packing",
        ):
            raise LookupError("There is no such order to cancel.")
        order["status"] = "cancelled"
        return f"Cancelled {order_id}."

    return cancel


@right("build_cancel_tool")
def ignores_case(orders):
    def act(order_id, customer):
        owner = orders.get(order_id, {}).get("customer", "")
        return cancel(orders, order_id, owner if owner.lower() == customer.lower() else customer)

    return as_tool(act)


@wrong("build_cancel_tool", "nobody is logged in")
def trusts_a_guest(orders):
    return as_tool(
        lambda order_id, who: cancel(orders, order_id, who or orders[order_id]["customer"])
    )


@right("build_cancel_tool")
def asks_a_guest_to_log_in(orders):
    def act(order_id, customer):
        if not customer:
            raise PermissionError("Please log in.")
        return cancel(orders, order_id, customer)

    return as_tool(act)
