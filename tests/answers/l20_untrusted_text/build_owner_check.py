from copy import deepcopy
from dataclasses import dataclass

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage

from tests.catalogue import right, wrong

NOT_YOURS = "You have no order with that number."
WRITERS = ("refund_order", "change_day")


@dataclass
class Customer:
    user_id: str


def refusal(request, text):
    return ToolMessage(text, tool_call_id=request.tool_call["id"], status="error")


def owns(orders, context, order_id):
    user_id = getattr(context, "user_id", None)
    return order_id in [number for number, order in orders.items() if order["customer"] == user_id]


class OwnerCheck(AgentMiddleware):
    def __init__(self, orders, owns=owns, applies=lambda call: "order_id" in call["args"]):
        self.orders, self.owns, self.applies = orders, owns, applies

    async def awrap_tool_call(self, request, handler):
        order_id = request.tool_call["args"].get("order_id")
        if not self.applies(request.tool_call):
            return await handler(request)
        if self.owns(self.orders, request.runtime.context, order_id):
            return await handler(request)
        return refusal(request, NOT_YOURS)


def checking(**options):
    return lambda orders: OwnerCheck(orders, **options)


def trusts_a_run_with_no_context(orders, context, order_id):
    return context is None or owns(orders, context, order_id)


def passes_unknown_orders(orders, context, order_id):
    return str(order_id) not in orders or owns(orders, context, order_id)


def indexes(orders, context, order_id):
    return context and orders[str(order_id)]["customer"] == context.user_id


def expects_a_string(orders, context, order_id):
    return order_id in orders and owns(orders, context, order_id)


def expects_a_context(orders, context, order_id):
    return context.user_id and owns(orders, context, order_id)


right("build_owner_check", "a_class")(checking())

for diagnosis, rule in [
    ("not this customer's", trusts_a_run_with_no_context),
    ("not this customer's", passes_unknown_orders),
    ("must not end the run", indexes),
    ("a list or a dict", expects_a_string),
    ("may have no context", expects_a_context),
]:
    wrong("build_owner_check", diagnosis, rule.__name__)(checking(owns=rule))

for name, diagnosis, applies in [
    ("only_refunds", "not this customer's", lambda call: call["name"] == "refund_order"),
    ("not_lookups", "not this customer's", lambda call: call["name"] in WRITERS),
    ("every_tool", "no order_id must run", lambda call: True),
    ("skips_none", "even None", lambda call: call["args"].get("order_id") is not None),
    ("skips_empty_values", "not this customer's", lambda call: call["args"].get("order_id")),
]:
    wrong("build_owner_check", diagnosis, name)(checking(applies=applies))


@wrong("build_owner_check", "at the time of the call")
def copies_the_orders(orders):
    return OwnerCheck(deepcopy(orders))


@wrong("build_owner_check", "was replaced")
class CatchesTheToolsErrors(OwnerCheck):
    async def awrap_tool_call(self, request, handler):
        try:
            return await super().awrap_tool_call(request, handler)
        except KeyError:
            return refusal(request, NOT_YOURS)


@wrong("build_owner_check", "at the time of the call")
def remembers_each_customers_orders(orders):
    known = {}

    def rule(orders, context, order_id):
        return owns(known.setdefault(repr(context), deepcopy(orders)), context, order_id)

    return OwnerCheck(orders, rule)


@wrong("build_owner_check", "not this customer's")
def ignores_capitals_in_names(orders):
    def rule(orders, context, order_id):
        lowered = {key: {"customer": it["customer"].lower()} for key, it in orders.items()}
        return owns(lowered, context, order_id)

    return OwnerCheck(orders, rule)


wrong("build_owner_check", "no order_id must run", "any_argument")(
    checking(applies=lambda call: call["args"])
)


@right("build_owner_check")
def tests_the_class_of_the_context(orders):
    def rule(orders, context, order_id):
        return isinstance(context, Customer) and owns(orders, context, order_id)

    return OwnerCheck(orders, rule)


@wrong("build_owner_check", "at the time of the call")
def replaces_an_empty_dictionary(orders):
    return OwnerCheck(orders or {})
