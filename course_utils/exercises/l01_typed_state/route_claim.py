from typing import Any

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.nodes import call_node

route_claim = Exercise(
    "route_claim",
    hints=[
        "A router returns a string, not an update. Test the three rules in the order given.",
        '`state["flagged"]` raises when the key is absent. `state.get("flagged")` gives `None`, '
        "which counts as false.",
    ],
    errors={"KeyError: 'flagged'": "A key that nobody wrote is absent. Read it with state.get()."},
)


def _quoted(refund: int, **others: int) -> Case:
    return {"state": {"total": 2 * refund + 1, "days": 45, "refund": refund, **others}}


def _label(answer: Answer, state: dict[str, Any]) -> str:
    before = dict(state)
    label = call_node(answer, state)
    if isinstance(label, dict):
        raise Wrong("That is an update. A router returns only a label.", got=describe(label))
    expect(state, before, "A router only reads the state, and this one changed it.")
    if expect_type(label, str) not in ("decline", "review", "pay"):
        raise Wrong('The labels are exactly "decline", "review" and "pay".', got=describe(label))
    return label


@route_claim.criterion(
    "pays small refunds and sends large ones to review",
    examples=[_quoted(refund) for refund in (1, 50, 51, 9000)]
    + [_quoted(50, total=50, days=0), _quoted(51, total=51, days=30)],
    generate=lambda rng: _quoted(rng.randint(10, 99)),
)
def _by_amount(answer: Answer, state: dict[str, Any]) -> None:
    if state["refund"] > 50:
        expect(_label(answer, state), "review", "A refund of more than 50 needs a review.")
    else:
        why = "With no flag, a refund from 1 to 50, 50 included, is paid, whatever the total."
        expect(_label(answer, state), "pay", why)


@route_claim.criterion(
    "reviews a claim when its flag is true",
    examples=[_quoted(51, flagged=False), _quoted(51, flagged=True)]
    + [_quoted(refund, flagged=flag) for refund in (1, 50) for flag in (False, True)],
    generate=lambda rng: _quoted(rng.randint(1, 49), flagged=rng.random() < 0.5),
)
def _by_flag(answer: Answer, state: dict[str, Any]) -> None:
    if state["flagged"] or state["refund"] > 50:
        expect(_label(answer, state), "review", "Either reason is enough for a review.")
    else:
        unflagged = {key: value for key, value in state.items() if key != "flagged"}
        label = _label(answer, state)
        if label != "pay":
            _by_amount(answer, unflagged)  # The fault may have nothing to do with the flag.
        expect(label, "pay", "The flag is there, but it is False. Test its value.")


@route_claim.criterion(
    "declines a refund of 0, and only that",
    examples=[_quoted(0), _quoted(0, flagged=False), _quoted(0, flagged=True)]
    + [_quoted(0, total=900, days=90)],
)
def _nothing_to_pay(answer: Answer, state: dict[str, Any]) -> None:
    order = {"The rules have an order: with nothing to pay there is nothing to review.": "review"}
    expect(_label(answer, dict(state)), "decline", "A refund of 0 is declined.", order)
    owed = state | {"refund": 1}
    if _label(answer, owed) == "decline":
        raise Wrong("A claim with money due was declined.", given=f"state = {describe(owed)}")
