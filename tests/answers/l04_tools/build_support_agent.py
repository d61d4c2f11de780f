from itertools import count, takewhile

from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.tools import ToolException
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import RetryPolicy

from course_utils.shop import SYSTEM_PROMPT
from tests.catalogue import harmless, right, wrong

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


@wrong("build_support_agent", "replaces itself")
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


_REFUSALS = (
    "refusals = [ToolMessage('Error: not run.', tool_call_id=call['id']{}) "
    "for call in state['messages'][-1].tool_calls]"
)
harmless(
    "build_support_agent",
    _REFUSALS.format(", status='error'") + " => " + _REFUSALS.format(""),
    "The statement asks only that calls which are not run be paired.",
)


@right("build_support_agent")
def async_with_a_count_in_the_state(model, tools, max_rounds):
    class Counted(Account):
        rounds: int

    async def think(state):
        prompt = SystemMessage(f"{SYSTEM_PROMPT} You are talking to {state['customer']}.")
        reply = await model.bind_tools(tools).ainvoke([prompt, *state["messages"]])
        rounds = 0 if state["messages"][-1].type == "human" else state["rounds"]
        is_over = reply.tool_calls and rounds == max_rounds
        return {"messages": [HAND_OFF if is_over else reply], "rounds": rounds + 1}

    builder = StateGraph(Counted).add_node(think).add_edge(START, "think")
    builder.add_node(ToolNode(tools, handle_tool_errors=EXPECTED)).add_edge("tools", "think")
    return builder.add_conditional_edges("think", tools_condition).compile()


@wrong("build_support_agent", "two runs of the graph overlap")
def resets_a_shared_count_on_the_way_in(model, tools, max_rounds):
    rounds = 0

    def counted(messages):
        nonlocal rounds
        rounds = 0 if messages[-1].type == "human" else rounds + 1
        return rounds

    return agent(model, tools, max_rounds, count=counted)


@wrong("build_support_agent", "bug was hidden")
def handles_every_os_error(model, tools, max_rounds):
    return agent(model, tools, max_rounds, handle=(*EXPECTED, OSError))


@wrong("build_support_agent", "Exactly max_rounds")
def failed_rounds_are_free(model, tools, max_rounds):
    def counted(messages):
        turn = list(since_the_customer(messages))
        return rounds_run(messages) - any(getattr(m, "status", "") == "error" for m in turn)

    return agent(model, tools, max_rounds, count=counted)


@wrong("build_support_agent", "bare string")
def hands_off_with_a_string(model, tools, max_rounds):
    return agent(model, tools, max_rounds, last=HAND_OFF[1])


@wrong("build_support_agent", "Give ToolNode a handler")
def forgets_tool_exceptions(model, tools, max_rounds):
    return agent(model, tools, max_rounds, handle=EXPECTED[:2])


@wrong("build_support_agent", "was run again")
def retries_the_tools(model, tools, max_rounds):
    builder = agent(model, tools, max_rounds).builder
    builder.nodes["tools"].retry_policy = RetryPolicy(initial_interval=0, jitter=False)
    return builder.compile()


@wrong("build_support_agent", "must still hold customer")
def gives_back_only_messages(model, tools, max_rounds):
    builder = agent(model, tools, max_rounds).builder
    builder.schemas[MessagesState] = {"messages": builder.channels["messages"]}
    builder.output_schema = MessagesState
    return builder.compile()


class _LastTwenty:
    def __init__(self, model):
        self.model = model

    def bind_tools(self, tools):
        return (lambda sent: [sent[0], *sent[1:][-20:]]) | self.model.bind_tools(tools)


@wrong("build_support_agent", "whole conversation")
def sends_a_window(model, tools, max_rounds):
    return agent(_LastTwenty(model), tools, max_rounds)


@wrong("build_support_agent", "own recursion_limit")
def has_a_fixed_limit(model, tools, max_rounds):
    return agent(model, tools, max_rounds).with_config(recursion_limit=25)


@wrong("build_support_agent", "rounds to spare")
def also_trips_on_errors(model, tools, max_rounds):
    def spent(messages):
        errors = sum(getattr(m, "status", "") == "error" for m in since_the_customer(messages))
        return max_rounds if errors == 2 else rounds_run(messages)

    return agent(model, tools, max_rounds, count=spent)


@wrong("build_support_agent", "earlier turn's round")
def counts_since_the_last_answer(model, tools, max_rounds):
    def spent(messages):
        replies = [message for message in reversed(messages) if message.type == "ai"]
        return len(list(takewhile(lambda message: message.tool_calls, replies)))

    return agent(model, tools, max_rounds, count=spent)
