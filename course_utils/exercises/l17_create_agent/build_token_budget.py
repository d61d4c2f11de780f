from typing import Any

from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.agent_threads import (
    AGENT_ERRORS,
    Thread,
    expect_middleware,
    order_tool,
)
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import scripted_model
from course_utils.checking.kit.histories import history

_NOT_LAST = "A ToolMessage can follow the reply. Count the last AIMessage."

build_token_budget = Exercise(
    "build_token_budget",
    hints=[
        "You need a state schema with `tokens`, and a class with two hooks: one before the model "
        "and one after it. Define both classes inside the function, where they can see `budget`.",
        "In `after_model`, the reply is the last `AIMessage`. If `tokens` has the reducer "
        "`operator.add`, return only that reply's count.",
        '`before_model` returns the message and `"jump_to": "end"`, and needs '
        '`@hook_config(can_jump_to=["end"])`.',
    ],
    errors=AGENT_ERRORS
    | {
        "KeyError: 'tokens'": "tokens is absent. Is it in the middleware's state_schema? With no "
        'reducer it is also absent at first, so read it with state.get("tokens", 0).',
        "'NoneType' object is not subscriptable": "Only a reply from the model has usage_metadata. "
        "Your own AIMessage has None there.",
        "'ToolMessage' object has no attribute": _NOT_LAST,
    },
)

_OVER_BUDGET = "This is taking longer than it should. A colleague will write to you."
_AMPLE = 10**6


class _Metered:
    """An agent with the learner's middleware, whose model uses a tool `rounds` times at first."""

    def __init__(self, answer: Answer, budget: int, rounds: int = 0) -> None:
        model = _model(rounds)
        self.requests = model.provider.requests
        self.ran: list[str] = []
        self.agent = create_agent(
            model,
            [order_tool("lookup_order", self.ran)],
            middleware=[expect_middleware(answer(budget))],
            checkpointer=InMemorySaver(),
        )


def _model(rounds: int) -> Any:
    calls = [tool_call("lookup_order", f"call_{n}", order_id="A1001") for n in range(rounds)]
    return scripted_model([*map(calling, calls), *["Done."] * 9])


def _cost(thread: Thread) -> int:
    usages = (getattr(message, "usage_metadata", None) for message in thread.state["messages"])
    return sum(usage["total_tokens"] for usage in usages if usage)


def _total(thread: Thread) -> Any:
    if "tokens" not in thread.state:
        raise Wrong(
            "The result has no tokens key. A key that no state_schema declares is dropped.",
            got=describe(list(thread.state)),
        )
    return thread.state["tokens"]


@build_token_budget.criterion(
    "adds up the tokens of every reply",
    generate=lambda rng: {"tool_rounds": rng.randint(1, 2)},
    count=1,
)
async def _adds_up(answer: Answer, tool_rounds: int) -> None:
    thread = Thread(_Metered(answer, _AMPLE, tool_rounds).agent)
    await thread.say(after=history("ha" * 12))
    got, spent = _total(thread), _cost(thread)
    why = "tokens is the sum of total_tokens over all the model's replies, each counted once."
    expect(got, spent, why)
    await thread.say_after_summary()
    mistakes = {"The total was lost with the old turn. Add to it in the state.": _cost(thread)}
    expect(_total(thread), spent + _cost(thread), why, mistakes)
    await _counts_a_structured_reply(answer)


async def _counts_a_structured_reply(answer: Answer) -> None:
    agent = create_agent(
        scripted_model(
            [
                calling(*(tool_call("Triage", f"call_{n}") for n in (2, 3, 4))),
                calling(tool_call("Triage")),
            ]
        ),
        middleware=[answer(_AMPLE)],
        response_format=ToolStrategy({"title": "Triage", "type": "object", "properties": {}}),
    )
    thread = Thread(agent)
    await thread.say()
    why = "This agent has a response_format, and each reply counts, whatever follows it."
    expect(thread.state.get("tokens", 0), _cost(thread), why, {_NOT_LAST: 0})


@build_token_budget.criterion("stops when the budget is reached, and not before", points=2)
async def _stops(answer: Answer) -> None:
    probe = _model(1).bind_tools([order_tool("lookup_order", [])]).invoke("Any news?")
    first = probe.usage_metadata["total_tokens"]
    for budget, calls in [(first + 1, 2), (first, 1), (0, 0)]:
        metered = _Metered(answer, budget, rounds=1)
        thread = Thread(metered.agent)
        await thread.say("Any news?")
        given = f"budget = {budget}, and a first reply that calls a tool and costs {first}"
        if len(metered.requests) != calls:
            if any(message.text == _OVER_BUDGET for message in thread.state["messages"][:-1]):
                why = 'The run did not end. Return "jump_to", and declare it with can_jump_to.'
            elif budget == first:
                why = await _why_it_went_on(answer, budget)
            else:
                why = "Compare tokens with budget just before every model call."
            got = f"model calls: {len(metered.requests)}"
            raise Wrong(why, given=given, expected=f"model calls: {calls}", got=got)
        if calls and not metered.ran:
            raise Wrong("A tool call was left open. Stop before the model, not after.", given=given)
        if calls < 2:
            _expect_refusal(thread)
        if budget == first:
            await thread.say()
            expect(len(metered.requests), calls, "A spent budget also stops the next turn.")
            _expect_refusal(thread)


async def _why_it_went_on(answer: Answer, cost: int) -> str:
    metered = _Metered(answer, cost - 1, rounds=1)
    await Thread(metered.agent).say("Any news?")
    if len(metered.requests) == 1:
        return "Exactly the budget counts as reached."
    return "Count each reply at once, and test the budget before every model call, not once a run."


def _expect_refusal(thread: Thread) -> None:
    last = thread.state["messages"][-1]
    if not isinstance(last, AIMessage) or last.text != _OVER_BUDGET:
        raise Wrong(
            "Each stopped run ends by adding a new AIMessage(OVER_BUDGET).",
            got=describe(thread.state["messages"]),
        )


@build_token_budget.criterion("keeps each thread's total apart")
async def _per_thread(answer: Answer) -> None:
    agent = _Metered(answer, budget=1).agent
    answer(_AMPLE)  # Another agent's budget must not become this one's.
    maya, omar = Thread(agent, "maya"), Thread(agent, "omar")
    await maya.say()
    why = "A reply that goes past the budget is counted in full."
    expect(_total(maya), _cost(maya), why)
    await omar.say()
    if omar.reply == _OVER_BUDGET or _total(omar) != _total(maya):
        raise Wrong("A new thread began with another's total. Keep nothing on self.")
    await maya.say()
    _expect_refusal(maya)
    expect(_total(maya), _total(omar), "A stopped run costs nothing, so the total stays.")
