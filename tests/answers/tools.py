from itertools import count, takewhile

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition

from course_utils.shop import ORDERS, SYSTEM_PROMPT, check_stock
from tests.catalogue import harmless, right, wrong


def answer_one(call, tools, catch=Exception, words=repr, status="error"):
    try:
        return {each.name: each for each in tools}[call["name"]].invoke(call)
    except catch as error:
        return ToolMessage(words(error), tool_call_id=call["id"], status=status)


@right("answer_tool_calls")
def invokes_with_the_whole_call(message, tools):
    return [answer_one(call, tools) for call in message.tool_calls]


@wrong("answer_tool_calls", "Each call gets one answer")
def only_the_first_call(message, tools):
    return [answer_one(call, tools) for call in message.tool_calls[:1]]


@wrong("answer_tool_calls", "Catch any Exception")
def catches_too_little(message, tools):
    return [answer_one(call, tools, catch=LookupError) for call in message.tool_calls]


@wrong("answer_tool_calls", "act only on what it reads")
def says_only_that_it_failed(message, tools):
    return [answer_one(call, tools, words=lambda _: "Failed.") for call in message.tool_calls]


@wrong("answer_tool_calls", 'status="error"')
def forgets_the_status(message, tools):
    return [answer_one(call, tools, status="success") for call in message.tool_calls]


@wrong("answer_tool_calls", "tool that does not exist")
def looks_up_outside_the_try(message, tools):
    by_name = {each.name: each for each in tools}
    return [answer_one(call, [by_name[call["name"]]]) for call in message.tool_calls]


@wrong("answer_tool_calls", "its invoke method")
def calls_the_tool_inside_the_try(message, tools):
    def answer(call):
        try:
            content = {each.name: each for each in tools}[call["name"]](**call["args"])
        except Exception as error:
            return ToolMessage(str(error), tool_call_id=call["id"], status="error")
        return ToolMessage(content, tool_call_id=call["id"])

    return [answer(call) for call in message.tool_calls]


def stock_agent(model, keep=lambda reply: reply, after_tools="think", handle=LookupError):
    builder = StateGraph(MessagesState).add_node(ToolNode([check_stock], handle_tool_errors=handle))
    builder.add_node("think", lambda state: {"messages": keep(model.invoke(state["messages"]))})
    builder.add_edge(START, "think").add_edge("tools", after_tools)
    return builder.add_conditional_edges("think", tools_condition).compile()


@right("build_stock_agent")
def handles_one_kind(model):
    return stock_agent(model.bind_tools([check_stock]))


@wrong("build_stock_agent", "returns a new model")
def still_unbound(model):
    return stock_agent(model)


@wrong("build_stock_agent", "Store the reply itself")
def still_keeps_only_text(model):
    return stock_agent(model.bind_tools([check_stock]), keep=lambda reply: AIMessage(reply.text))


@wrong("build_stock_agent", "go back to it")
def still_ends_at_the_tools(model):
    return stock_agent(model.bind_tools([check_stock]), after_tools=END)


@wrong("build_stock_agent", "exception end the run")
def still_unhandled(model):
    return stock_agent(model.bind_tools([check_stock]), handle=False)


@wrong("build_stock_agent", "pass on the error's text")
def hides_the_reason(model):
    return stock_agent(model.bind_tools([check_stock]), handle="Something went wrong.")


@wrong("build_stock_agent", "no other tool")
def offers_more(model):
    return stock_agent(model.bind_tools([check_stock, replaces_the_order({})]))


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


HAND_OFF = ("ai", "I am not getting anywhere with this, so I will pass you to a colleague.")
EXPECTED = (LookupError, TimeoutError, ToolException)


class Account(MessagesState):
    customer: str


def since_the_customer(messages):
    return takewhile(lambda message: message.type != "human", reversed(messages))


def rounds_run(messages):
    return sum(message.type == "ai" for message in since_the_customer(messages))


def agent(model, tools, limit, count=rounds_run, handle=EXPECTED, keeps_calls=False, last=HAND_OFF):
    """Over the limit, the reply is swapped for the hand-off before it reaches the state."""

    def think(state):
        reply = model.bind_tools(tools).invoke([("system", SYSTEM_PROMPT), *state["messages"]])
        if reply.tool_calls and count(state["messages"]) >= limit:
            return {"messages": [reply] * keeps_calls + [last]}
        return {"messages": [reply]}

    builder = StateGraph(Account).add_node(think).add_edge(START, "think")
    builder.add_node(ToolNode(tools, handle_tool_errors=handle)).add_edge("tools", "think")
    return builder.add_conditional_edges("think", tools_condition).compile()


@right("build_support_agent")
def drops_the_last_calls(model, tools, max_rounds):
    return agent(model, tools, max_rounds)


@wrong("build_support_agent", "still need results")
def leaves_calls_open(model, tools, max_rounds):
    return agent(model, tools, max_rounds, keeps_calls=True)


@wrong("build_support_agent", "reused keeps its id")
def reuses_the_hand_off(model, tools, max_rounds):
    return agent(model, tools, max_rounds, last=AIMessage(HAND_OFF[1]))


@wrong("build_support_agent", "Exactly max_rounds")
def one_round_too_many(model, tools, max_rounds):
    return agent(model, tools, max_rounds + 1)


@wrong("build_support_agent", "rounds to spare")
def counts_calls(model, tools, max_rounds):
    def results(messages):
        return sum(message.type == "tool" for message in since_the_customer(messages))

    return agent(model, tools, max_rounds, count=results)


@wrong("build_support_agent", "earlier turn's round")
def never_resets(model, tools, max_rounds):
    def all_rounds(messages):
        return sum(bool(getattr(message, "tool_calls", None)) for message in messages)

    return agent(model, tools, max_rounds, count=all_rounds)


@wrong("build_support_agent", "earlier turn's round")
def counts_outside_the_run(model, tools, max_rounds):
    asked = count()
    return agent(model, tools, max_rounds, count=lambda messages: next(asked))


@wrong("build_support_agent", "bug was hidden")
def handles_everything(model, tools, max_rounds):
    return agent(model, tools, max_rounds, handle=True)


@wrong("build_support_agent", "Give ToolNode a handler")
def handles_nothing(model, tools, max_rounds):
    return agent(model, tools, max_rounds, handle=False)


for mutant in (
    "if call['name'] not in by_name: => pass",
    """raise LookupError(f"There is no tool called {call['name']}.") => pass""",
):
    harmless("answer_tool_calls", mutant, "The KeyError that follows also holds the name.")

_REFUSALS = (
    "refusals = [ToolMessage('Error: not run.', tool_call_id=call['id']{}) "
    "for call in state['messages'][-1].tool_calls]"
)
harmless(
    "build_support_agent",
    _REFUSALS.format(", status='error'") + " => " + _REFUSALS.format(""),
    "The statement asks only that calls which are not run be paired.",
)
