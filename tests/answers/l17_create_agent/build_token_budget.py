from typing import NotRequired

from langchain.agents import AgentState
from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, hook_config
from langchain_core.messages import AIMessage
from langgraph.types import Command

from tests.catalogue import right, wrong

OVER_BUDGET = "This is taking longer than it should. A colleague will write to you."


class Counted(AgentState):
    tokens: NotRequired[int]


def cost(message):
    return (getattr(message, "usage_metadata", None) or {}).get("total_tokens", 0)


def last_reply(state):
    return next(message for message in reversed(state["messages"]) if message.type == "ai")


def budgeted(
    budget,
    schema=Counted,
    jumps=("end",),
    total=lambda state: state.get("tokens", 0) + cost(last_reply(state)),
    refusal=lambda: AIMessage(OVER_BUDGET),
):
    class Budget(AgentMiddleware):
        state_schema = schema

        @hook_config(can_jump_to=list(jumps))
        async def abefore_model(self, state, runtime):
            if state.get("tokens", 0) >= budget:
                return {"messages": [refusal()], "jump_to": "end"}

        async def aafter_model(self, state, runtime):
            return {"tokens": total(state)}

    return Budget()


@right("build_token_budget")
def async_hooks_and_no_reducer(budget):
    return budgeted(budget)


@right("build_token_budget")
def one_wrapper(budget):
    class Budget(AgentMiddleware):
        state_schema = Counted

        async def awrap_model_call(self, request, handler):
            spent = request.state.get("tokens", 0)
            if spent >= budget:
                return AIMessage(OVER_BUDGET)
            response = await handler(request)
            update = {"tokens": spent + cost(response.result[0])}
            return ExtendedModelResponse(response, Command(update=update))

    return Budget()


@wrong("build_token_budget", "no state_schema declares")
def undeclared_key(budget):
    return budgeted(budget, schema=AgentState)


@wrong("build_token_budget", "declare it with can_jump_to")
def undeclared_jump(budget):
    return budgeted(budget, jumps=())


@wrong("build_token_budget", "Exactly the budget")
def only_above(budget):
    return budgeted(budget + 1)


@wrong("build_token_budget", "lost with the old turn")
def sums_the_messages(budget):
    return budgeted(budget, total=lambda state: sum(map(cost, state["messages"])))


@wrong("build_token_budget", "nothing on self")
def counts_outside_the_state(budget):
    costs = []
    return budgeted(budget, total=lambda s: costs.append(cost(last_reply(s))) or sum(costs))


@wrong("build_token_budget", "a new AIMessage")
def reuses_one_message(budget):
    refusal = AIMessage(OVER_BUDGET)
    return budgeted(budget, refusal=lambda: refusal)


@wrong("build_token_budget", "This is the class")
def returns_the_class(budget):
    return type(budgeted(budget))


@wrong("build_token_budget", "left open")
def stops_after_the_model(budget):
    class Budget(AgentMiddleware):
        state_schema = Counted

        @hook_config(can_jump_to=["end"])
        def after_model(self, state, runtime):
            tokens = state.get("tokens", 0) + cost(last_reply(state))
            stop = {"messages": [AIMessage(OVER_BUDGET)], "jump_to": "end"}
            return {"tokens": tokens} | (stop if tokens >= budget else {})

    return Budget()


@wrong("build_token_budget", "Count the last AIMessage")
def counts_the_last_message(budget):
    return budgeted(budget, total=lambda s: s.get("tokens", 0) + cost(s["messages"][-1]))


@wrong("build_token_budget", "Count the last AIMessage")
def reads_usage_from_the_last_message(budget):
    def total(state):
        return state.get("tokens", 0) + state["messages"][-1].usage_metadata["total_tokens"]

    return budgeted(budget, total=total)


@wrong("build_token_budget", "counted in full")
def stops_counting_at_the_budget(budget):
    return budgeted(budget, total=lambda s: min(budget, s.get("tokens", 0) + cost(last_reply(s))))


@wrong("build_token_budget", "whatever follows it")
def looks_at_the_last_two_messages(budget):
    def total(state):
        replies = [message for message in state["messages"][-2:] if message.type == "ai"]
        return state.get("tokens", 0) + sum(map(cost, replies[-1:]))

    return budgeted(budget, total=total)


@wrong("build_token_budget", "not once a run")
def tests_only_at_the_start(budget):
    class Budget(type(budgeted(10**9))):
        @hook_config(can_jump_to=["end"])
        def before_agent(self, state, runtime):
            if state.get("tokens", 0) >= budget:
                return {"messages": [AIMessage(OVER_BUDGET)], "jump_to": "end"}

    return Budget()
