import operator
from functools import cache
from itertools import groupby
from typing import Annotated, TypedDict
from uuid import uuid4

from langchain_core.messages import RemoveMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import MessagesState, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolRuntime

from tests.catalogue import harmless, right, wrong


def move_to_the_end(current, update):
    for number in update:
        current = [other for other in current if other != number] + [number]
    return current


@right("support_state")
class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    customer: str
    summary: str
    approved: list
    orders: Annotated[list, lambda old, new: move_to_the_end(old, new)[-5:]]


@wrong("support_state", "has no reducer")
class Replaces(State):
    orders: list


@wrong("support_state", "stands only once")
class Appends(State):
    orders: Annotated[list, operator.add]


@wrong("support_state", "moves to the end")
class FirstMention(State):
    orders: Annotated[list, lambda old, new: list(dict.fromkeys(old + new))[-5:]]


@wrong("support_state", "Only the last")
class Unbounded(State):
    orders: Annotated[list, move_to_the_end]


@wrong("support_state", "lacks its key")
class Incomplete(MessagesState):
    customer: str


def tools_with(shop, key=str, allowed=None, refusal=lambda order: "No such order."):
    def order_for(order_id, state):
        order = shop.find_order(order_id) or {}
        if order.get("customer") != state["customer"]:
            raise KeyError(refusal(order))
        return order

    @tool("lookup_order")
    def look(order_id: str, runtime: ToolRuntime):
        """Look up an order."""
        return {"number": order_id, **order_for(order_id, runtime.state)}

    @tool("refund_order")
    def refund(order_id: str, runtime: ToolRuntime):
        """Refund an order."""
        total = order_for(order_id, runtime.state)["total"]
        approved = runtime.state.get("approved") or ()
        if not (allowed or operator.contains)(approved, runtime.tool_call_id):
            return "The manager declined this refund."
        shop.pay(amount=total, key=key(order_id))
        return f"{total} dollars are on their way."

    return [refund, look]


@right("build_shop_tools")
def named_by_the_decorator(shop):
    return tools_with(shop)


@wrong("build_shop_tools", "same for one order")
def new_key_each_time(shop):
    return tools_with(shop, key=lambda order_id: str(uuid4()))


@wrong("build_shop_tools", "same for one order")
def keyed_by_the_total(shop):
    return tools_with(shop, key=lambda order_id: str(shop.find_order(order_id)["total"]))


@wrong("build_shop_tools", "Only the bank remembers")
def remembers_its_own_keys(shop):
    return tools_with(shop, key=cache(lambda order_id: str(uuid4())))


@wrong("build_shop_tools", "own id was not in approved")
def any_approval_will_do(shop):
    return tools_with(shop, allowed=lambda approved, call_id: approved)


@wrong("build_shop_tools", "which orders exist")
def tells_too_much(shop):
    return tools_with(shop, refusal=lambda order: "Not yours." if order else "No such order.")


@wrong("build_shop_tools", "these two tools")
def only_refunds(shop):
    return tools_with(shop)[:1]


def summary_node(model, earlier=True, keep=None, caught=Exception, forget_anyway=False):
    async def node(state):
        messages = state["messages"]
        kept = keep or [m.type for m in reversed(messages)].index("human") + 1
        notes = SystemMessage(f"Summarize. {state.get('summary') if earlier else ''}")
        cut = {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *messages[-kept:]]}
        try:
            said = [message.text for message in messages[:-kept]]
            return cut | {"summary": (await model.ainvoke([notes, *said])).content}
        except caught:
            return cut if forget_anyway else None

    return node


@right("build_summary_node")
def rewrites_the_list(model):
    return summary_node(model)


@wrong("build_summary_node", "earlier summary")
def starts_afresh(model):
    return summary_node(model, earlier=False)


@wrong("build_summary_node", "whose call is gone")
def keeps_two(model):
    return summary_node(model, keep=2)


@wrong("build_summary_node", "had gone well")
def lets_it_raise(model):
    return summary_node(model, caught=())


@wrong("build_summary_node", "the only record")
def removes_without_a_summary(model):
    return summary_node(model, forget_anyway=True)


@wrong("build_summary_node", "cannot stop invoke")
def blocks(model):
    return summary_node(RunnableLambda(model.invoke))


harmless(
    "build_summary_node",
    "log.warning('No summary this turn: %r', error) => pass",
    "The statement does not ask for a log line.",
)


def cut_short(call_id, status="error"):
    text = "This call was cut short, and may not have run."
    return ToolMessage(text, tool_call_id=call_id, status=status)


def call_ids(message):
    return [call["id"] for call in getattr(message, "tool_calls", [])]


@right("close_open_calls")
def after_the_real_results(messages, status="error"):
    closed, waiting = [], []
    for are_results, group in groupby([*messages, None], lambda m: isinstance(m, ToolMessage)):
        for message in group:
            if are_results:
                waiting.remove(message.tool_call_id)
            else:
                closed += [cut_short(call_id, status) for call_id in waiting]
                waiting = call_ids(message)
            closed.append(message)
    return closed[:-1]


@wrong("close_open_calls", "no result directly after")
def only_the_last_message(messages):
    return messages + [cut_short(id_) for m in messages[-1:] for id_ in call_ids(m)]


@wrong("close_open_calls", "given a second")
def closes_every_call(messages):
    return [it for m in messages for it in [m, *map(cut_short, call_ids(m))]]


@wrong("close_open_calls", "must stay")
def drops_the_calls(messages):
    return [m for m in messages if m.type == "human"]


@wrong("close_open_calls", "error status")
def calls_it_a_success(messages):
    return after_the_real_results(messages, "success")
