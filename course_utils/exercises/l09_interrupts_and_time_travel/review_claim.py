from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.exercises.l09_interrupts_and_time_travel._shared import (
    APPROVE,
    REJECT,
    UNKNOWN,
    expect_question,
)

review_claim = Exercise(
    "review_claim",
    hints=[
        "Deal with the small claim first, and return. Only then call `interrupt`, and keep what "
        "it returns.",
        'Test `decision["action"]` for the two actions that pay, and let everything else fall '
        "through to 0. `min` caps an edit.",
    ],
    errors={
        "KeyError: 'amount'": "Only an edit has an amount. Look at the action first.",
        "^ValidationError": "The response_schema refused an answer that the table allows. Any "
        "action may come, and only an edit has an amount.",
    },
)


class _Claim(TypedDict):
    claim_id: str
    amount: int
    granted: int


def _granted(answer: Answer, amount: int, decision: dict[str, Any] | None, **earlier: int) -> Any:
    """Runs the node on a claim, which must pause if, and only if, there is a decision for it."""
    builder = StateGraph(_Claim).add_node("review", answer).add_edge(START, "review")
    graph = builder.compile(checkpointer=InMemorySaver())
    claim: Any = {"claim_id": f"C{amount * 7}", "amount": amount}
    result = run(graph, claim | earlier, on_thread())
    if decision is not None:
        if "__interrupt__" not in result:
            raise Wrong("A claim of more than 20 must pause for the manager.")
        why = "The question must be a dict that tells the manager the claim_id and the amount."
        expect_question(result["__interrupt__"][0].value, claim, why)
        result = run(graph, Command(resume=decision), on_thread())
        if "__interrupt__" in result:
            raise Wrong("It asked a second time. Call interrupt once, and keep what it returns.")
    elif "__interrupt__" in result:
        raise Wrong("A claim of 20 or less, 20 included, must not trouble the manager.")
    if "granted" not in result:
        why = 'Every path through the node must return {"granted": ...}, and this one did not.'
        raise Wrong(why, got=describe(result))
    return result["granted"]


@review_claim.criterion(
    "grants a small claim without asking",
    examples=[{"amount": 0}, {"amount": 20}],
    generate=lambda rng: {"amount": rng.randint(1, 19)},
    count=1,
)
def _small(answer: Answer, amount: int) -> None:
    expect(_granted(answer, amount, None), amount, "A small claim is granted in full.")


@review_claim.criterion(
    "asks about a larger one, and grants it on approval",
    examples=[{"amount": 21}],
    generate=lambda rng: {"amount": rng.randint(1001, 9999)},
    count=1,
)
def _approved(answer: Answer, amount: int) -> None:
    why = 'An approved claim is granted in full. The answer is a dict: test its "action".'
    expect(_granted(answer, amount, APPROVE), amount, why)


@review_claim.criterion(
    "grants an edited amount, up to the claim",
    examples=[{"amount": 34, "edited_to": edited} for edited in (0, 35)],
    generate=lambda rng: {"amount": rng.randint(50, 99), "edited_to": rng.randint(10, 49)},
    count=1,
)
def _edited(answer: Answer, amount: int, edited_to: int) -> None:
    granted = _granted(answer, amount, {"action": "edit", "amount": edited_to})
    why = "After an edit, the smaller of the manager's amount and the claim is granted."
    uncapped = {"An edit may lower the amount, but never raise it.": edited_to}
    expect(granted, min(amount, edited_to), why, uncapped)


@review_claim.criterion(
    "grants nothing otherwise",
    examples=[
        {"decision": it} for it in (REJECT, UNKNOWN | {"amount": 9}, {"action": "", "amount": 9})
    ],
)
def _refused(answer: Answer, decision: dict[str, Any]) -> None:
    why = "An unknown action must not pay. Test with == for the two that do."
    if decision == REJECT:
        why = "A rejected claim gets 0. Any answer is a non-empty dict, so read its action."
    stale = {"The thread still held an earlier claim's granted. Set it to 0.": 12}
    expect(_granted(answer, 34, decision, granted=12), 0, why, stale)
