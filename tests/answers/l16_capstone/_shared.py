import operator
import re
from contextlib import suppress

from langchain_core.messages import RemoveMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, interrupt

from tests.answers.l16_capstone.close_open_calls import after_the_real_results
from tests.answers.l16_capstone.support_state import State


def tools_with(shop, key=str, allowed=None, refusal=lambda order: "No such order.", ignored=()):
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
        with suppress(*ignored):
            shop.pay(amount=total, key=key(order_id))
        return f"{total} dollars are on their way."

    return [refund, look]


def summary_node(model, earlier=True, keep=None, caught=Exception, forget_anyway=False):
    async def node(state):
        messages = state["messages"]
        kept = keep or [m.type for m in reversed(messages)].index("human") + 1
        notes = SystemMessage(f"Summarize. {state.get('summary') if earlier else ''}")
        cut = {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *messages[-kept:]]}
        try:
            said = [message.text for message in messages[:-kept]]
            return cut | {"summary": (await model.ainvoke([notes, *said])).text}
        except caught:
            return cut if forget_anyway else None

    return node


def explain(error: LookupError | ConnectionError):
    return "That did not work."


def agent(model, shop, saver, approves="approve".__eq__, close=after_the_real_results, **slips):
    """Routes with Command, and notes the orders in the node that calls the model."""
    tools = tools_with(shop)

    async def reply(state):
        last = state["messages"][-1]
        new = (
            re.findall(r"A[0-9]{4}", slips.get("read", lambda m: m.text)(last))
            if last.type == "human"
            else []
        )
        system = SystemMessage(f"{state.get('summary')} {state['orders'] + new}")
        bound, prompt = model.bind_tools(tools), [system, *close(state["messages"])]
        message = bound.invoke(prompt) if slips.get("blocks") else await bound.ainvoke(prompt)
        too_long = len(state["messages"]) >= slips.get("most", 8)
        goto = "ask" if message.tool_calls else "tidy" if too_long else END
        return Command(update={"messages": message, "orders": new}, goto=goto)

    def ask(state):
        calls = state["messages"][-1].tool_calls
        refunds = [c for c in calls if c["name"] == "refund_order" or slips.get("asks_always")]
        key = slips.get("key", operator.itemgetter("id"))
        actions = {key(call): interrupt(call["args"])["action"] for call in refunds}
        approved = [call["id"] for call in refunds if approves(actions[key(call)])]
        return {} if slips.get("skips_empty") and not approved else {"approved": approved}

    builder = StateGraph(State).add_node(reply).add_node("tidy", summary_node(model))
    run_tools = ToolNode(tools, handle_tool_errors=slips.get("handler", explain))
    builder.add_sequence([ask, ("tools", run_tools)])
    return builder.add_edge(START, "reply").add_edge("tools", "reply").compile(saver)
