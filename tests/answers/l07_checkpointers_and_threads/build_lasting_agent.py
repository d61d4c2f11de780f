import operator
from types import SimpleNamespace
from typing import Annotated

from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Overwrite

from tests.answers._turns import joined, split
from tests.catalogue import harmless, right, wrong

HAND_OFF = "I will ask a colleague to look at this."
WAITING = "A colleague has your case and will reply soon."


class Case(MessagesState):
    turns: Annotated[int, operator.add]
    calls: Annotated[int, operator.add]


def on_the_thread(messages):
    return sum((message.type, message.text) == ("ai", HAND_OFF) for message in messages)


def agent(
    model, tools, saver, max_calls, begin=None, hand_offs=on_the_thread, hasty=False, stop=None
):
    async def think(state):
        prompt = [SystemMessage("Be kind."), *state["messages"]]
        return {"messages": await model.bind_tools(tools).ainvoke(prompt), "calls": 1}

    def after_thinking(state):
        if not state["messages"][-1].tool_calls:
            return END
        return "stop" if hasty and state["calls"] >= max_calls else "tools"

    builder = StateGraph(Case).add_node(think).add_node(ToolNode(tools))
    builder.add_node("begin", lambda state: {"turns": 1, "calls": Overwrite(0)} | (begin or {}))
    builder.add_node("stop", lambda state: {"messages": stop or AIMessage(HAND_OFF)})
    builder.add_node("wait", lambda state: {"messages": AIMessage(WAITING)})
    builder.add_edge(START, "begin").add_conditional_edges("think", after_thinking)
    builder.add_conditional_edges(
        "begin", lambda state: "wait" if hand_offs(state["messages"]) >= 2 else "think"
    )
    builder.add_conditional_edges("tools", lambda s: "stop" if s["calls"] >= max_calls else "think")
    return builder.compile(saver)


for default in (1, -1):
    harmless(
        "build_lasting_agent",
        f"return state.get('hand_offs', 0) >= 2 => return state.get('hand_offs', {default}) >= 2",
        "Any default below 2 lets a new thread through.",
    )


@right("build_lasting_agent")
def with_reducers(*arguments):
    return agent(*arguments)


@wrong("build_lasting_agent", "start again in each run")
def adds_zero(*arguments):
    return agent(*arguments, begin={"calls": 0})


@wrong("build_lasting_agent", "turns goes up by one")
def resets_the_turns_too(*arguments):
    return agent(*arguments, begin={"turns": Overwrite(1)})


@wrong("build_lasting_agent", "breaks the thread for good")
def leaves_a_call_unanswered(*arguments):
    return agent(*arguments, hasty=True)


@wrong("build_lasting_agent", "That count lasts")
def forgets_hand_offs(*arguments):
    return agent(*arguments, hand_offs=lambda messages: on_the_thread(messages[-4:]))


@wrong("build_lasting_agent", "replaces itself")
def reuses_the_hand_off(*arguments):
    return agent(*arguments, stop=AIMessage(HAND_OFF))


@wrong("build_lasting_agent", "bare string")
def hands_off_with_a_string(*arguments):
    return agent(*arguments, stop=HAND_OFF)


@wrong("build_lasting_agent", "exactly max_calls times")
def one_call_too_many(model, tools, saver, max_calls):
    return agent(model, tools, saver, max_calls + 1)


@wrong("build_lasting_agent", "checkpointer that was passed in")
def own_saver(model, tools, saver, max_calls):
    return agent(model, tools, InMemorySaver(), max_calls)


def counting(model, tools, saver, max_calls, calls_in, counted):
    """`counted(state, n)` is the update that sets the count of calls, and `calls_in` reads it."""

    class Plain(MessagesState):
        turns: int
        calls: int

    def think(state):
        turns = {"turns": state.get("turns", 0) + (state["messages"][-1].type == "human")}
        if on_the_thread(state["messages"]) >= 2:
            return turns | {"messages": AIMessage(WAITING)}
        if calls_in(state) >= max_calls:
            return counted(state, 0) | {"messages": AIMessage(HAND_OFF)}
        update = counted(state, calls_in(state) + 1)
        reply = model.bind_tools(tools).invoke(state["messages"])
        return turns | {"messages": reply} | (update if reply.tool_calls else counted(state, 0))

    builder = StateGraph(Plain).add_node(think).add_node(ToolNode(tools))
    builder.add_edge(START, "think").add_edge("tools", "think")
    return builder.add_conditional_edges("think", tools_condition).compile(saver)


def in_this_turn(state, kind):
    return sum(message.type == kind for message in split(state["messages"])[-1])


@right("build_lasting_agent")
def counts_in_the_messages(*arguments):
    return counting(*arguments, lambda state: in_this_turn(state, "ai"), lambda state, n: {})


@wrong("build_lasting_agent", "exactly max_calls times")
def counts_the_results(*arguments):
    return counting(*arguments, lambda state: in_this_turn(state, "tool"), lambda state, n: {})


@wrong("build_lasting_agent", "cut short by an exception")
def resets_on_the_way_out(*arguments):
    return counting(*arguments, lambda state: state.get("calls", 0), lambda state, n: {"calls": n})


@wrong("build_lasting_agent", "two runs of the graph overlap")
def counts_outside_the_state(*arguments):
    shared = {}

    def calls_in(state):
        return 0 if state["messages"][-1].type == "human" else shared["calls"]

    return counting(*arguments, calls_in, lambda state, n: shared.update(calls=n) or {})


@wrong("build_lasting_agent", "only quoted HAND_OFF")
def counts_the_words(*arguments):
    return agent(*arguments, hand_offs=lambda messages: sum(m.text == HAND_OFF for m in messages))


class _LastThreeTurns:
    def __init__(self, model):
        self.model = model

    def bind_tools(self, tools):
        return RunnableLambda(lambda sent: joined(split(sent[1:])[-3:])) | self.model.bind_tools(
            tools
        )


@wrong("build_lasting_agent", "whole conversation")
def sends_the_last_three_turns(model, *arguments):
    return agent(_LastThreeTurns(model), *arguments)


@wrong("build_lasting_agent", "own recursion_limit")
def has_a_fixed_limit(*arguments):
    return agent(*arguments).with_config(recursion_limit=25)


@wrong("build_lasting_agent", "still a call")
def retries_past_the_limit(model, tools, *others):
    retrying = model.bind_tools(tools).with_retry(wait_exponential_jitter=False)
    return agent(SimpleNamespace(bind_tools=lambda _: retrying), tools, *others)
