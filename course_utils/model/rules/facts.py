"""A fact about the customer, and how it is worded in a reply and in a summary."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from course_utils.model.words import kinds_of, meanings

_FORMS = {"am": ("are", "is"), "was": ("were", "was"), "have": ("have", "has")}
_PRONOUNS = {
    "i am": ("you are", "they are"),
    "i'm": ("you are", "they are"),
    "i was": ("you were", "they were"),
    "i": ("you", "they"),
    "my": ("your", "their"),
    "their": ("your", "their"),
    "me": ("you", "them"),
}
_PRONOUN = re.compile(rf"(?i)\b({'|'.join(_PRONOUNS)})\b")


class Line(NamedTuple):
    role: str
    text: str
    pasted: bool = False


@dataclass(frozen=True)
class Fact:
    kind: str  # "name", "order", "attribute", "habit", or "note" for any other statement
    topic: str  # "favourite tea", "live in"
    value: str
    told: str  # as said to the customer
    written: str  # as written in a summary

    @property
    def key(self) -> object:
        """A later fact with the same key replaces this one."""
        if self.kind == "note":
            return self.value
        topic, value = meanings(self.topic), meanings(self.value)
        if self.kind in ("name", "attribute") or topic & {"live", "work"}:
            return frozenset(topic)
        if self.topic == "prefer":  # One preference among teas, another among ways to be reached.
            return "prefer", frozenset(kinds_of(value) & {"product", "contact"} or value)
        if topic & {"like", "dislike"}:
            return "like", frozenset(value)
        return self.told


def attribute_fact(topic: str, value: str, verb: str = "is") -> Fact:
    kind, value = "attribute", _trimmed(value)
    if topic.lower() in ("name", "first name", "full name"):
        name = re.split(r",| and | from | but |!", value)[0]
        kind, topic, value = "name", "name", name.title() if name.islower() else name
    told, written = (f"{topic} {verb} {wording}." for wording in reworded(value))
    return Fact(kind, topic, value, f"Your {told}", f"The customer's {written}")


def order_fact(number: str) -> Fact:
    told, written = f"Your order number is {number}.", f"The customer has order {number}."
    return Fact("order", "order number", number, told, written)


def habit_facts(negation: str | None, verb: str, value: str) -> Iterator[Fact]:
    value, verb, negation = _trimmed(value), verb.lower(), (negation or "").lower()
    if not meanings(value) or re.match(r"(?i)an? (question|problem|bit|little)\b", value):
        return
    first, space, rest = verb.partition(" ")
    past = first.endswith(("ed", "paid", "spent", "bought"))
    you, they = _FORMS.get(first, (first, first if past else f"{first}s"))
    if negation == "do not ":
        they = f"does not {you}"
    elif negation:
        they = negation + they
    told, written = reworded(value)
    yield Fact(
        "habit",
        "dislike" if negation and "like" in meanings(verb) else negation + verb,
        value,
        f"You {negation}{you}{space}{rest} {told}.",
        f"The customer {they}{space}{rest} {written}.",
    )


def reworded(text: str) -> tuple[str, str]:
    """The customer's words as said to them, and as said about them."""

    def swap(person: int, found: re.Match[str]) -> str:
        word = _PRONOUNS[found[0].lower()][person]
        return word.capitalize() if found.start() == 0 and text.endswith(".") else word

    return _PRONOUN.sub(partial(swap, 0), text), _PRONOUN.sub(partial(swap, 1), text)


def _trimmed(value: str) -> str:
    ending = r"(?i),? (?:now|too|instead|as well|by the way|these days|please|any ?more)$"
    return " ".join(re.sub(ending, "", value.strip(" .\"'")).split()[:14])
