from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.nodes import call_node

quote_refund = Exercise(
    "quote_refund",
    hints=[
        'Read `state["days"]` and `state["total"]`, and return a new dictionary with one key.',
        "Day 30 still earns the whole total, and day 60 still earns half, so compare with `<=`. "
        "`//` divides and rounds down.",
    ],
    errors={"^KeyError": 'Only the keys "total" and "days" are sure to be in the state.'},
)


def _claim(total: int, days: int, **others: int) -> Case:
    return {"state": {"total": total, "days": days, **others}}


def _refund(answer: Answer, state: dict[str, int]) -> Any:
    before = state.get("refund")
    update = call_node(answer, state)
    if update is None and state.get("refund") != before:
        raise Wrong("LangGraph never sees an assignment to the state. Return the update.")
    if isinstance(update, int | float):
        raise Wrong(
            "A node returns a dict, so that LangGraph knows which key the value is for.",
            expected='{"refund": ...}',
            got=describe(update),
        )
    if "refund" not in expect_type(update, dict):
        raise Wrong('The update has no key "refund".', got=describe(update))
    if not isinstance(update["refund"], int | float):
        raise Wrong("The refund is a number of dollars.", got=describe(update))
    return update["refund"]


@quote_refund.criterion(
    "refunds everything up to day 30",
    examples=[
        _claim(34, 0),
        _claim(34, 30),
        _claim(0, 12),
        _claim(9001, 5, refund=7, flagged=True),
    ],
    generate=lambda rng: _claim(rng.randint(10, 200), rng.randint(0, 30)),
)
def _in_full(answer: Answer, state: dict[str, int]) -> None:
    refund, why = _refund(answer, dict(state)), "From day 0 to day 30 it is the whole total."
    if state["days"] == 30 and _refund(answer, state | {"days": 29}) == state["total"]:
        why = "Day 30 itself still earns the whole total."
    expect(refund, state["total"], why)


@quote_refund.criterion(
    "refunds half up to day 60, and nothing later",
    examples=[_claim(34, 31), _claim(34, 60), _claim(34, 61), _claim(79, 45), _claim(9, 45)]
    + [_claim(34, 4000), _claim(1, 45), _claim(9003, 45, refund=7), _claim(9001, 61, refund=7)],
    generate=lambda rng: _claim(rng.randint(10, 200), rng.randint(31, 90)),
)
def _in_part(answer: Answer, state: dict[str, int]) -> None:
    refund, total = _refund(answer, dict(state)), state["total"]
    if state["days"] > 60:
        expect(refund, 0, "After day 60 the refund is 0.")
    else:
        mistakes = {
            "Half of an odd total must be rounded down: / keeps the 50 cents.": total / 2,
            "This rounds up. The shop rounds down.": total // 2 + 1,
        }
        expect(refund, total // 2, "From day 31 to day 60, both included, it is half.", mistakes)


@quote_refund.criterion(
    "returns only its own key, and leaves the state unchanged",
    examples=[_claim(34, 5), _claim(34, 45), _claim(34, 90), _claim(9, 5, flagged=True)],
    guard=True,
)
def _only_an_update(answer: Answer, state: dict[str, int]) -> None:
    before = dict(state)
    _refund(answer, dict(state))
    update = call_node(answer, state)
    expect(state, before, "The node changed the state that it was given. Build a new dict.")
    expect(list(update), ["refund"], "An update holds only the keys that change, not the state.")
