import operator
from types import SimpleNamespace
from typing import Annotated

import openai
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import RetryPolicy

from course_utils.shop import TOOLS
from tests.catalogue import right, wrong

OVER_BUDGET = "This is taking longer than it should. A colleague will write to you."


class Plain(MessagesState):
    tokens: int


class Summed(MessagesState):
    tokens: Annotated[int, operator.add]


def metered(
    model,
    backup,
    tools,
    budget,
    schema=Plain,
    bind_backup=True,
    cuts_in=False,
    caught=Exception,
    stop=None,
    counted=None,
    runs=None,
    window=slice(None),
):
    def agent(state):
        try:
            reply = model.bind_tools(tools).invoke(state["messages"][window])
        except caught:
            reply = (backup.bind_tools(tools) if bind_backup else backup).invoke(state["messages"])
        total = state.get("tokens", 0) + reply.usage_metadata["total_tokens"]
        if counted is not None:
            counted.append(reply.usage_metadata["total_tokens"] if counted else total)
            total = sum(counted)
            if not reply.tool_calls:
                counted.clear()
        return {"messages": reply, "tokens": total}

    def gate(state):
        return "stop" if state.get("tokens", 0) >= budget else "agent"

    def after(state):
        return "stop" if cuts_in and gate(state) == "stop" else tools_condition(state)

    builder = StateGraph(schema).add_node(agent).add_node("tools", ToolNode(runs or tools))
    builder.add_node("stop", lambda state: {"messages": stop or AIMessage(OVER_BUDGET)}).add_edge(
        "stop", END
    )
    builder.add_conditional_edges(START, gate).add_conditional_edges("tools", gate)
    return builder.add_conditional_edges("agent", after).compile()


@right("build_metered_agent")
def with_a_gate_and_a_plain_key(*parts):
    return metered(*parts)


@wrong("build_metered_agent", "return only that")
def adds_the_total_to_itself(*parts):
    return metered(*parts, schema=Summed)


@wrong("build_metered_agent", "offered the tools")
def bare_backup(*parts):
    return metered(*parts, bind_backup=False)


@wrong("build_metered_agent", "left unanswered")
def stops_before_the_tools(*parts):
    return metered(*parts, cuts_in=True)


@wrong("build_metered_agent", "backup was not asked")
def falls_back_only_after_a_500(*parts):
    return metered(*parts, caught=openai.InternalServerError)


@wrong("build_metered_agent", "even the first call")
def only_when_exceeded(model, backup, tools, budget):
    return metered(model, backup, tools, budget + 1)


@wrong("build_metered_agent", "backup was not asked")
def falls_back_only_after_the_clients_errors(*parts):
    return metered(*parts, caught=openai.APIError)


@wrong("build_metered_agent", "cut short by an exception")
def counts_in_a_closure_and_resets_on_the_way_out(*parts):
    return metered(*parts, counted=[])


@wrong("build_metered_agent", "replaces itself")
def one_message_for_every_run(*parts):
    return metered(*parts, stop=AIMessage(OVER_BUDGET))


@wrong("build_metered_agent", "tools that you were given")
def runs_the_notebooks_tools(*parts):
    return metered(*parts, runs=TOOLS)


@wrong("build_metered_agent", "a budget of 0")
def takes_zero_for_no_limit(model, backup, tools, budget):
    return metered(model, backup, tools, budget or float("inf"))


@wrong("build_metered_agent", "whole history")
def sends_the_last_ten(*parts):
    return metered(*parts, window=slice(-10, None))


@wrong("build_metered_agent", "with no retries")
def retries_the_node(*parts):
    graph = metered(*parts)
    graph.nodes["agent"].retry_policy = [RetryPolicy(initial_interval=0, jitter=False)]
    return graph


@wrong("build_metered_agent", "whole history")
def hides_system_messages_from_the_backup(model, backup, tools, budget):
    def without_system(messages):
        return [message for message in messages if message.type != "system"]

    shortened = SimpleNamespace(bind_tools=lambda tools: without_system | backup.bind_tools(tools))
    return metered(model, shortened, tools, budget)
