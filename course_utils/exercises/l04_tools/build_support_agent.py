from contextlib import suppress
from random import Random
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime
from openai import BadRequestError

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_graph, outline
from course_utils.checking.kit.calls import NameAndArgs
from course_utils.checking.kit.conditions import REAL_MESSAGES, dressed, scripted_model
from course_utils.checking.kit.graphs import expect_room, has_own_limit, run
from course_utils.checking.kit.histories import history, turn_starts
from course_utils.checking.kit.replies import (
    expect_ending,
    expect_no_prompt,
    expect_offered,
    expect_prompted,
    expect_said,
    expect_sent,
)
from course_utils.checking.kit.sharing import SHARED, among_others, next_reply, scripted
from course_utils.checking.trial import current_trial
from course_utils.exercises.l04_tools._shared import (
    FAULTS,
    LAST_WORD,
    breaker,
    expect_error,
    expect_tried_once,
    fault,
    pack_call,
    packer,
    script,
    tool_results,
)

build_support_agent = Exercise(
    "build_support_agent",
    hints=[
        "Start from the plain tool loop, with the system prompt. Then swap `tools_condition` for "
        "a router of your own with three ways out: the end, the tools, and a hand-off.",
        "In that router, count the AI messages in `this_turn(...)`. The newest is among them, so "
        "the count is the number of the round that is being asked for.",
        "The hand-off comes after calls that will never run. Return a `ToolMessage` for each of "
        "them, and then `AIMessage(HAND_OFF)`.",
    ],
    errors={
        r"^\w+: '?fault \d": "An expected failure ended the run. Give ToolNode a handler for it.",
        "^ToolInvocationError": "Your handler replaced the default one, which dealt with bad "
        "arguments. They arrive as a ToolException.",
        "^KeyError: 'customer'": "A tool could not read customer. Put it in the schema.",
        "^GraphRecursionError": "The loop never ends. Does each round add to the count?",
    },
)

_HAND_OFF = "I am not getting anywhere with this, so I will pass you to a colleague."


@tool
def who_is_asking(runtime: ToolRuntime) -> str:
    """Name the customer who is logged in."""
    return runtime.state["customer"]


class _Agent:
    """The learner's graph, with a model that makes the calls it is told to, and then answers."""

    def __init__(self, answer: Answer, max_rounds: int) -> None:
        pack, self.packed = packer()
        break_down, self.raised = breaker()
        self.tools = [pack, break_down, who_is_asking]
        model = scripted_model([next_reply] * 100)
        self.graph = expect_graph(answer(model, list(self.tools), max_rounds))

    def turn(self, rounds: list[list[NameAndArgs]], earlier: Any = None) -> dict[str, Any]:
        earlier = earlier or {"customer": "lena", "messages": []}
        messages = [*earlier["messages"], dressed(HumanMessage("Please help."))]
        with scripted(script(rounds)) as self.requests:
            return run(
                self.graph, {"customer": "lena"} | earlier | {"messages": messages}, limit=60
            )


def _boxes(rng: Random, rounds: int) -> list[list[NameAndArgs]]:
    return [
        [pack_call(rng.randint(1, 99)) for _ in range(rng.randint(1, 2))] for _ in range(rounds)
    ]


def _expect_packed(agent: _Agent, rounds: list[list[NameAndArgs]], why: str) -> None:
    boxes = sorted(
        arguments["box"] for calls in rounds for name, arguments in calls if name == "pack"
    )
    expect(sorted(agent.packed), boxes, why, show="boxes packed: {}".format)


@build_support_agent.criterion(
    "runs the loop, with the prompt and the customer",
    generate=lambda rng: {"rounds": [[("who_is_asking", {})], *_boxes(rng, 1)]},
    count=1,
    also=REAL_MESSAGES,
)
def _converses(answer: Answer, rounds: list[list[NameAndArgs]]) -> None:
    agent = _Agent(answer, max_rounds=5)
    turns = 0 if current_trial().conditions else 11  # Too many for a window.
    earlier = dressed(history("h1a" + "ha" * turns))
    state = agent.turn(rounds, {"messages": earlier})
    messages = state["messages"]
    why = "The loop goes on until a reply has no calls. One that has calls may have text too."
    expect_ending(messages, LAST_WORD, why)
    expect_no_prompt(messages)
    expect_said(
        messages[: len(earlier)], earlier, "The earlier turns stay in the state, unchanged."
    )
    why = "Tools must be able to read customer in the state. Is it in the schema?"
    expect(tool_results(messages[len(earlier) :])[0].text, "lena", why)
    why = "The result may be the next turn's input, so it must still hold customer."
    expect(state.get("customer"), "lena", why)
    for request in agent.requests:
        expect_offered(request, [each.name for each in agent.tools])
        expect_prompted(request)
    expect_sent(agent.requests[0], messages[: len(earlier) + 1])
    expect_sent(agent.requests[-1], messages[:-1])


_EXPECTED = ["LookupError", "KeyError", "TimeoutError", "ToolException"]
_BUGS = ["ConnectionError", "RuntimeError", "TypeError", "ValueError", "ServiceError"]


@build_support_agent.criterion(
    "reports expected failures, and lets bugs through",
    generate=lambda rng: {"calls": [fault(kind, rng) for kind in _EXPECTED]},
    count=1,
)
def _handles_errors(answer: Answer, calls: list[NameAndArgs]) -> None:
    agent = _Agent(answer, max_rounds=5)
    messages = agent.turn([[*calls, ("pack", {})]])["messages"]
    results, words = tool_results(messages), [*(args["text"] for _, args in calls), "box"]
    expect(len(results), len(words), "Every call gets a result.", show="results: {}".format)
    for result, text in zip(results, words, strict=True):
        expect_error(result, text, "An error result contains the exception's text.")
    expect_ending(messages, LAST_WORD, "Errors do not end this loop. Only max_rounds does.")
    expect_tried_once(agent.raised, len(calls))
    for kind in _BUGS:
        agent.raised.clear()
        bug: NameAndArgs = ("break_down", {"kind": kind, "text": "a bug"})
        with suppress(FAULTS[kind]):
            hidden = tool_results(agent.turn([[bug]])["messages"])
            why = (
                "A bug was hidden in a result. Handle only the exceptions that the exercise lists."
            )
            raise Wrong(why, given=f"calls = {describe([bug])}", got=describe(hidden))
        expect_tried_once(agent.raised, 1)


@build_support_agent.criterion(
    "allows max_rounds rounds, and an answer after them",
    examples=[{"max_rounds": 1, "rounds": [[pack_call(1)]]}],
    generate=lambda rng: {
        "max_rounds": 4,
        "rounds": [[pack_call(rng.randint(1, 99))] * 2 + [("pack_all", {})]] * 4,
    },
    count=1,
)
def _allows(answer: Answer, max_rounds: int, rounds: list[list[NameAndArgs]]) -> None:
    agent = _Agent(answer, max_rounds)
    messages = agent.turn(rounds)["messages"]
    _expect_packed(agent, rounds, "It stopped with rounds to spare. Parallel calls are one round.")
    why = "The model gets to read the last round's results, and may answer from them."
    expect_ending(messages, LAST_WORD, why)
    first, *_, last = agent.requests
    expect(last.tools, first.tools, "The model is offered the tools after the last round too.")
    expect(
        len(tool_results(last.messages)),
        len(tool_results(messages)),
        why,
        show="results: {}".format,
    )
    if max_rounds > 1 and has_own_limit(agent.graph):
        with scripted(script([[pack_call(1)]] * 31)):
            inputs = {"customer": "lena", "messages": history("h")}
            given = "max_rounds = 30, and a model that keeps asking for tools"
            expect_room(_Agent(answer, max_rounds=30).graph, inputs, given=given)


@build_support_agent.criterion(
    "hands off after that, and leaves every call paired",
    examples=[{"max_rounds": 1, "rounds": [[pack_call(1)], [pack_call(2)] * 5]}],
    generate=lambda rng: {
        "max_rounds": 2,
        "rounds": [[fault("LookupError", rng)], *_boxes(rng, 2)],
    },
    count=1,
    points=2,
)
def _trips(answer: Answer, max_rounds: int, rounds: list[list[NameAndArgs]]) -> None:
    agent = _Agent(answer, max_rounds)
    state = agent.turn(rounds)
    why = "Exactly max_rounds rounds run, failed ones included, and no call after them."
    _expect_packed(agent, rounds[:max_rounds], why)
    why = "When the model asks for a round too many, the run ends on an AI message, HAND_OFF."
    expect_ending(state["messages"], _HAND_OFF, why)
    why = "The model is called once for each round, and once more to read the last results."
    expect(len(agent.requests), max_rounds + 1, why, show="calls: {}".format)
    try:
        scripted_model(["Hello."]).invoke(state["messages"])
    except BadRequestError:
        why = "The next turn would get a 400. Calls that are not run still need results, one each."
        raise Wrong(why, got=outline(state["messages"])) from None
    if max_rounds == 1:
        why = "A second turn hands off too."
        expect_ending(agent.turn(rounds, state)["messages"], _HAND_OFF, why)


@build_support_agent.criterion("starts counting again on each turn", also=SHARED)
def _resets(answer: Answer) -> None:
    agent, rounds = _Agent(answer, max_rounds=2), [[pack_call(box)] for box in (1, 2, 3)]

    def turn(asked: int, earlier: Any, why: str) -> dict[str, Any]:
        state = agent.turn(rounds[:asked], earlier)
        messages = state["messages"][turn_starts(state["messages"])[-1] :]
        ran = sum(result.text.endswith("is packed.") for result in tool_results(messages))
        expect(ran, 2, why, show="rounds run: {}, with max_rounds = 2".format)
        return state

    why = "Exactly max_rounds rounds run in a turn."
    if current_trial().conditions:
        return among_others(lambda _: turn(3, None, why))
    state = turn(3, None, why)
    why = "An earlier turn's round was counted. Start again with each message."
    state = turn(2, state, why)
    cut_short = history("h1")  # A turn that never got its reply.
    turn(3, state | {"messages": [*state["messages"], *cut_short]}, why)
