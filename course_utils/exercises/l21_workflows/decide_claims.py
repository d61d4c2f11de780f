import operator
from random import Random
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.graphs import on_thread

decide_claims = Exercise(
    "decide_claims",
    hints=[
        "`graph.get_state(config).interrupts` lists the waiting questions. Each has an `.id` and "
        "a `.value`.",
        "Build a dictionary from interrupt id to `{'action': ...}`, for just the questions whose "
        "claim is in `decisions`. Resume with it only if it is not empty.",
        "Read the state again after the resume, to see what still waits.",
    ],
    errors={
        "multiple pending interrupts": "With several questions waiting, the resume must be a "
        "dictionary whose keys are the interrupts' ids.",
        r"KeyError: 'C\d+'": "A waiting claim may have no decision, and a decision may be about a "
        "claim that is not waiting.",
        "KeyError: '__interrupt__'": "When nothing is left waiting, the result has no "
        "__interrupt__ key.",
    },
)

_PASS_ON = "Ask Ida"  # After this action, the claim's branch asks a second question.


class _Claims(TypedDict):
    claims: list[str]
    answers: Annotated[dict[str, Any], operator.or_]


def _build_inbox() -> Any:
    def review(claim: dict[str, Any], config: RunnableConfig) -> dict[str, Any]:
        config["configurable"]["visits"].append(claim["claim_id"])
        said = interrupt(claim)
        if said == {"action": _PASS_ON}:
            said = interrupt(claim | {"ask": "Ida"})
        return {"answers": {claim["claim_id"]: said}}

    def to_reviews(state: _Claims) -> list[Send]:
        return [Send("review", {"claim_id": name, "amount": 34}) for name in state["claims"]]

    builder: Any = StateGraph(_Claims)
    builder.add_node(review).add_conditional_edges(START, to_reviews)
    return builder.compile()


_INBOX = _build_inbox()  # Each case gets a copy, with a saver of its own.


def _judge(answer: Answer, claims: list[str], rounds: list[dict[str, str]]) -> None:
    """The page sends the decisions of each round in turn."""
    visits: list[str] = []
    own = {"checkpointer": InMemorySaver(), "config": {"configurable": {"visits": visits}}}
    graph, config = _INBOX.copy(own), on_thread()
    graph.invoke({"claims": claims}, config)
    due: dict[str, Any] = {}
    for decisions in rounds:
        before = sorted(set(claims) - set(due))
        new = {name: {"action": decisions[name]} for name in before if name in decisions}
        due |= {name: it for name, it in new.items() if it["action"] != _PASS_ON}
        visits.clear()
        got = answer(graph, on_thread(), dict(decisions))
        _expect_answers(graph.get_state(config).values["answers"], due)
        if visits and not new:
            raise Wrong("There was nothing to answer, yet the waiting nodes ran again.")
        after = sorted(set(claims) - set(due))
        mistakes = {
            "These were waiting before the resume. Read the state again.": before,
            "A claim was answered, and asked a new question. Only the state knows what waits.": [
                name for name in before if name not in new
            ],
        }
        expect(got, after, "Return a sorted list of the claim ids that still wait.", mistakes)


def _expect_answers(got: dict[str, Any], due: dict[str, Any]) -> None:
    if got == due:
        return
    if any(not isinstance(it, dict) or list(it) != ["action"] for it in got.values()):
        why = 'A claim got an answer of the wrong shape. Send {interrupt id: {"action": ...}}.'
    elif set(got) - set(due):
        why = "A question with no decision was answered. It must go on waiting."
    elif set(due) - set(got):
        why = "A claim that had a decision is still waiting."
    elif any(it not in due.values() for it in got.values()):
        why = "An action was changed. Pass on whatever action the page sent."
    else:
        why = "A claim got another claim's action. Match them by claim_id, and not by position."
    raise Wrong(why, expected=describe(due), got=describe(got))


def _shuffled(rng: Random) -> Case:
    claims = [f"C{number}" for number in rng.sample(range(10, 99), 12)]
    actions = ["approve", "reject", "reject"] * 4
    return {"claims": claims, "rounds": [dict(zip(rng.sample(claims, 12), actions, strict=True))]}


decide_claims.criterion(
    "gives each claim its own answer",
    examples=[
        {"claims": ["C1"], "rounds": [{"C1": "reject"}]},
        {"claims": ["C1", "C2"], "rounds": [{"C2": "approve", "C1": "reject"}]},
    ],
    generate=_shuffled,
    count=1,
)(_judge)

decide_claims.criterion(
    "leaves the other claims waiting, and lists them",
    examples=[
        {"claims": ["C3", "C10", "C1", "c2"], "rounds": [{"C1": "approve"}]},
        {"claims": ["C3", "C2", "C1"], "rounds": [{"C1": "Not today"}, {"C3": _PASS_ON}]},
    ],
)(_judge)

decide_claims.criterion(
    "ignores decisions about claims that are not waiting",
    examples=[
        {"claims": ["C1"], "rounds": [{}, {"C9": "approve"}]},
        {"claims": ["C1"], "rounds": [{"C1": "reject"}, {"C1": "approve"}]},
        {
            "claims": ["C2", "C1", "C3"],
            "rounds": [{"C10": "approve", "C3": "reject"}, {"C3": "approve"}],
        },
    ],
)(_judge)
