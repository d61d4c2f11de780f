"""Picks the facts that answer a question."""

import re

from course_utils.model.rules.facts import Fact
from course_utils.model.words import AMOUNT, kinds_of, meanings, order_ids

_INCIDENTAL = meanings("remember best ask talk first last latest customer user")
_FRAMING = meanings("policy long take time shop happen")
_ABOUT_SELF = re.compile(
    r"(?i)\b(my|mine|(about|for|contact|reach) me|(do|did|am|was|have) i"
    r"|(what|where|who|which \w+) i)\b"
)
_HOW_TO = re.compile(r"(?i)\bhow do i\b(?!.* my )")


def is_personal(question: str) -> bool:
    """Whether the customer asks about something that only they can have told the model."""
    return bool(_ABOUT_SELF.search(question)) and not _HOW_TO.search(question)


def asked_about(question: str) -> set[str]:
    wanted = meanings(question) - _INCIDENTAL
    return wanted - {"price"} if "pay" in wanted else wanted


def _covers(fact: Fact) -> set[str]:
    """The meanings that a question may use to ask for this fact."""
    own = meanings(fact.told)
    implied = {"where"} if own & {"live", "work"} or "from" in fact.topic else set()
    if AMOUNT.search(fact.told):
        implied |= {"price", "pay"} if fact.kind == "note" else {"price"}
    if own & {"delivery", "pack"} and order_ids(fact.told):
        implied |= {"where", "order"}
    return own | implied | kinds_of(meanings(fact.value) if fact.kind != "note" else set())


def personal_facts(wanted: set[str], facts: list[Fact]) -> list[Fact]:
    """What the customer has said about all of `wanted`, oldest first."""
    stated = [fact for fact in facts if fact.kind != "note"]
    if not wanted:
        return []
    if exact := [f for f in stated if f.kind != "habit" and meanings(f.topic) == wanted]:
        return exact
    if wanted == {"name"}:  # The dog's name will not do.
        return []
    if wanted == {"order"} and (orders := [fact for fact in stated if fact.kind == "order"]):
        return orders
    return [fact for fact in stated if wanted <= _covers(fact)]


def best_note(question: str, facts: list[Fact]) -> Fact | None:
    """The latest statement that covers most of the question, and at least half of it."""
    wanted = asked_about(question) - _FRAMING
    subjects = {number.lower() for number in order_ids(question)}
    subjects |= {label for label in wanted if "product" in kinds_of({label})} - {"tea"}
    wanted = wanted or meanings(question) & {"policy"}
    needed = len(wanted) if is_personal(question) else len(wanted) / 2
    is_particular = re.search(r"(?i)\b((is|was|has|did) (it|that)|which order)\b", question)
    if not (subjects or is_personal(question) or is_particular):
        # One customer's refund says nothing about refunds in general.
        facts = [fact for fact in facts if not order_ids(fact.told)]
    best, best_score = None, 0.0
    for fact in facts:
        if fact.kind in ("note", "attribute") and subjects <= (covered := _covers(fact)):
            related = covered | ({"refund", "return"} if covered & {"refund", "return"} else set())
            score = len(wanted & related) + len(wanted & covered) / 100
            beyond_subject = wanted == subjects or (wanted - subjects) & related
            if fact.kind == "attribute" and wanted != meanings(fact.topic) and score < 2:
                continue
            if score and beyond_subject and score >= max(needed, best_score):
                best, best_score = fact, score
    return best
