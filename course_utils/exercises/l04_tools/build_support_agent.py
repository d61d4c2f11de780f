from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime
from openai import BadRequestError

from course_utils.checking import Answer, Exercise, Wrong, describe, expect, expect_graph, outline
from course_utils.exercises.l04_tools._shared import (
    FAULTS,
    LAST_WORD,
    Call,
    asking,
    break_down,
    expect_error,
    fault,
    pack_call,
    packer,
    script,
    tool_results,
)
from course_utils.model import offline_model
from course_utils.shop import SYSTEM_PROMPT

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
        r"^\w+: fault \d": "An expected failure ended the run. Give ToolNode a handler for it.",
        "^ToolInvocationError": "Your handler replaced the default one, which dealt with bad "
        "arguments. They arrive as a ToolException.",
        "^KeyError: 'customer'": "A tool could not read customer. Put it in the schema.",
    },
)

_HAND_OFF = "I am not getting anywhere with this, so I will pass you to a colleague."


@tool
def who_is_asking(runtime: ToolRuntime) -> str:
    """Name the customer who is logged in."""
    return runtime.state["customer"]


class _Agent:
    """The learner's graph, with a model that makes `rounds` of calls and then has the last word."""

    def __init__(self, answer: Answer, rounds: list[list[Call]], max_rounds: int) -> None:
        pack, self.packed = packer()
        self.tools = [pack, break_down, who_is_asking]
        self.model = offline_model(script(rounds))
        self.graph = expect_graph(answer(self.model, list(self.tools), max_rounds))

    def run(self, *earlier: Any) -> list[Any]:
        inputs = {"customer": "lena", "messages": [*earlier, HumanMessage("Please help.")]}
        return self.graph.invoke(inputs, {"recursion_limit": 60})["messages"]


def _boxes(rng: Random, rounds: int) -> list[list[Call]]:
    return [
        [pack_call(rng.randint(1, 99)) for _ in range(rng.randint(1, 2))] for _ in range(rounds)
    ]


def _expect_packed(agent: _Agent, rounds: list[list[Call]], why: str) -> None:
    boxes = sorted(arguments["box"] for calls in rounds for _, arguments in calls)
    expect(sorted(agent.packed), boxes, why, show="boxes packed: {}".format)


@build_support_agent.criterion(
    "runs the loop, with the prompt and the customer",
    generate=lambda rng: {"rounds": [[("who_is_asking", {})], *_boxes(rng, 1)]},
    count=1,
)
def _converses(answer: Answer, rounds: list[list[Call]]) -> None:
    agent = _Agent(answer, rounds, max_rounds=5)
    messages = agent.run(HumanMessage("Hi"), AIMessage("Hello"))
    expect(messages[-1].text, LAST_WORD, "The loop goes on until a reply has no calls.")
    expect(
        tool_results(messages)[0].text, "lena", "Tools must be able to read customer in the state."
    )
    for request in agent.model.provider.requests:
        why = "The model must be offered all of the tools on each call."
        expect(sorted(request.tools), sorted(each.name for each in agent.tools), why)
        why = "Each call starts with SYSTEM_PROMPT as a system message."
        expect((request.messages[0].type, request.messages[0].text), ("system", SYSTEM_PROMPT), why)
    why = "After the prompt, which is not stored, the model is sent the whole conversation."
    expect(describe(request.messages[1:]), describe(messages[:-1]), why, show=str)


@build_support_agent.criterion(
    "reports expected failures, and lets bugs through",
    generate=lambda rng: {"calls": [fault(kind, rng) for kind in list(FAULTS)[:-1]]},
    count=1,
)
def _handles_errors(answer: Answer, calls: list[Call]) -> None:
    results = tool_results(_Agent(answer, [[*calls, ("pack", {})]], max_rounds=5).run())
    words = [*(arguments["text"] for _, arguments in calls), "box"]
    expect(len(results), len(words), "Every call gets a result.", show="results: {}".format)
    for result, text in zip(results, words, strict=True):
        expect_error(result, text, "An error result contains the exception's text.")
    bug: Call = ("break_down", {"kind": "ZeroDivisionError", "text": "a bug"})
    try:
        messages = _Agent(answer, [[bug]], max_rounds=5).run()
    except ZeroDivisionError:
        return
    why = "A bug was hidden in a result. Handle only the exceptions that the exercise lists."
    raise Wrong(why, given=f"calls = {describe([bug])}", got=describe(tool_results(messages)))


@build_support_agent.criterion(
    "allows max_rounds rounds, and an answer after them",
    examples=[{"max_rounds": 1, "rounds": [[pack_call(1)]]}],
    generate=lambda rng: {
        "max_rounds": 3,
        "rounds": [[pack_call(1), pack_call(2)], *_boxes(rng, 2)],
    },
    count=1,
)
def _allows(answer: Answer, max_rounds: int, rounds: list[list[Call]]) -> None:
    agent = _Agent(answer, rounds, max_rounds)
    messages = agent.run()
    _expect_packed(agent, rounds, "It stopped with rounds to spare. Parallel calls are one round.")
    why = "The model gets to read the last round's results, and may answer from them."
    expect(messages[-1].text, LAST_WORD, why)


@build_support_agent.criterion(
    "hands off after that, and leaves every call paired",
    examples=[{"max_rounds": 1, "rounds": [[pack_call(1)], [pack_call(2), pack_call(3)]]}],
    generate=lambda rng: {"max_rounds": 2, "rounds": _boxes(rng, 3)},
    count=1,
    points=2,
)
def _trips(answer: Answer, max_rounds: int, rounds: list[list[Call]]) -> None:
    agent = _Agent(answer, 2 * rounds, max_rounds)  # Enough for a second turn.
    messages = agent.run()
    _expect_packed(agent, rounds[:max_rounds], "Exactly max_rounds rounds run, and no call after.")
    why = "When the model asks for a round too many, the run ends on an AI message, HAND_OFF."
    expect(describe(messages[-1]), describe(AIMessage(_HAND_OFF)), why, show=str)
    try:
        offline_model(["Hello."]).invoke(messages)
    except BadRequestError:
        why = "The next turn would get a 400. Calls that are not run still need results."
        raise Wrong(why, got=outline(messages)) from None
    why = "A second turn's hand-off is missing. A message object that is reused keeps its id."
    expect(agent.run(*messages)[-1].text, _HAND_OFF, why)


@build_support_agent.criterion("starts counting again on each turn")
def _resets(answer: Answer) -> None:
    model = offline_model([*script([[pack_call(1)]]), asking([pack_call(2)], 2), LAST_WORD])
    pack, packed = packer()
    graph = expect_graph(answer(model, [pack], 1))
    state: dict[str, Any] = {"customer": "lena", "messages": []}
    for box, why in [
        (1, "The first turn's one round was not run."),
        (2, "An earlier turn's round was counted. Count from the customer's latest message."),
    ]:
        messages = [*state["messages"], HumanMessage(f"Pack box {box}.")]
        state = graph.invoke(state | {"messages": messages}, {"recursion_limit": 20})
        if box not in packed:
            given = "max_rounds = 1, and one round in each turn"
            raise Wrong(why, given=given, got=outline(state["messages"]))
