from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from course_utils.shop import check_stock
from tests.answers.l04_tools.build_cancel_tool import replaces_the_order
from tests.catalogue import right, wrong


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


@right("build_stock_agent")
def async_and_prompted(model):
    async def think(messages):
        return await model.bind_tools([check_stock]).ainvoke([("system", "Be kind."), *messages])

    async def agent(state):
        return {"messages": await think(state["messages"])}

    builder = StateGraph(MessagesState).add_node(agent).add_edge(START, "agent")
    builder.add_node(ToolNode([check_stock], handle_tool_errors=True)).add_edge("tools", "agent")
    return builder.add_conditional_edges("agent", tools_condition).compile()


@wrong("build_stock_agent", "tool_choice")
def forces_a_call(model):
    return stock_agent(model.bind_tools([check_stock], tool_choice="any"))


@wrong("build_stock_agent", "its own result")
def keeps_the_first_call(model):
    def keep(reply):
        return AIMessage(reply.text, tool_calls=reply.tool_calls[:1])

    return stock_agent(model.bind_tools([check_stock]), keep)


@wrong("build_stock_agent", "the whole conversation")
def sends_only_the_question(model):
    return stock_agent((lambda messages: messages[:1]) | model.bind_tools([check_stock]))


@wrong("build_stock_agent", "own recursion_limit")
def has_a_low_limit(model):
    return handles_one_kind(model).with_config(recursion_limit=10)


@wrong("build_stock_agent", "read each error")
def gives_up_on_an_error(model):
    def think(state):
        if getattr(state["messages"][-1], "status", "") == "error":
            return {"messages": AIMessage("Sorry.")}
        return {"messages": model.bind_tools([check_stock]).invoke(state["messages"])}

    builder = StateGraph(MessagesState).add_node(think).add_edge(START, "think")
    builder.add_node(ToolNode([check_stock], handle_tool_errors=True)).add_edge("tools", "think")
    return builder.add_conditional_edges("think", tools_condition).compile()


@right("build_stock_agent")
def has_a_generous_limit(model):
    return handles_one_kind(model).with_config(recursion_limit=25)
