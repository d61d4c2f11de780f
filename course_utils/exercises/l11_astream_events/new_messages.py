from random import Random
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.purity import call_purely


def _with_ids(messages: Any) -> str:
    if not isinstance(messages, list) or not all(isinstance(m, BaseMessage) for m in messages):
        return describe(messages)
    return "[" + ", ".join(f"{message.id}: {describe(message)}" for message in messages) + "]"


new_messages = Exercise(
    "new_messages",
    hints=[
        "Positions, texts and whole messages can all change between the two lists. Use only `.id`.",
        "Make a set of the ids in `before`. Then keep each message of `after` that is not in it.",
    ],
    errors={
        "unhashable": "A message cannot go in a set, but its id can.",
        "^IndexError|^KeyError|^StopIteration|^ValueError": "Either list may be empty, and any "
        "message of before may be gone from after.",
    },
    show=_with_ids,
)


def _message(word: str) -> BaseMessage:
    """Made from "h1" or "h1=Hello". The id's first letter gives the type."""
    message_id, edited, text = word.partition("=")
    text = text if edited else f"text {message_id}"
    if word[0] == "t":
        return ToolMessage(text, id=message_id, tool_call_id="call_1")
    if word[0] == "c":
        return calling(tool_call("look_up"), id=message_id)
    return {"h": HumanMessage, "a": AIMessage, "s": SystemMessage}[word[0]](text, id=message_id)


def _change(before: str, after: str) -> Case:
    return {
        "before": [_message(word) for word in before.split()],
        "after": [_message(word) for word in after.split()],
    }


def _random_change(rng: Random, removing: bool) -> Case:
    ids = [rng.choice("hacts") + str(n) for n in rng.sample(range(200), rng.randint(8, 16))]
    old = ids[: rng.randint(1, len(ids))]
    kept = rng.sample(ids, rng.randint(3, len(ids))) if removing else ids
    return _change(" ".join(old), " ".join(kept))


def _finds_the_new(answer: Answer, before: list[Any], after: list[Any], why: str) -> None:
    got = expect_type(answer(list(before), list(after)), list)
    if not all(isinstance(message, BaseMessage) for message in got):
        raise Wrong("Return the messages themselves.", got=describe(got))
    new = [message for message in after if all(message.id != old.id for old in before)]
    if got != new and sorted(map(repr, got)) == sorted(map(repr, new)):
        why = "These are the right messages, out of order. Keep the order of after."
    sliced = {"A slice by length fails once messages are removed or moved.": after[len(before) :]}
    expect(got, new, why, sliced, show=_with_ids)


@new_messages.criterion(
    "finds what was added, in order",
    examples=[
        _change("", ""),
        _change("", "h1 a2"),
        _change("h1 a2", "h1 a2"),
        _change("h10 a11", "h10 a11 h1 c9 t3 s7 a2="),
    ],
    generate=lambda rng: _random_change(rng, removing=False),
    count=4,
)
def _added(answer: Answer, before: list[Any], after: list[Any]) -> None:
    why = "Every message with a new id counts, whatever its type or text, and no other does."
    _finds_the_new(answer, before, after, why)


@new_messages.criterion(
    "copes when messages were removed or moved",
    examples=[
        _change("h1 a2", ""),
        _change(" ".join(f"h{n}" for n in range(60)), "h0 " + " ".join(f"a{n}" for n in range(30))),
        _change("h1 a2", "h3 a4"),
        _change("h1 a2", "a2 h1"),
        _change("h1 a2 h3 a4", "h3 a4 h5 a6"),
        _change("h1 a2 h3", "s9 h3 a4"),
        _change("h1 a2 h3", "h1 s9 a2 h3"),
    ],
    generate=lambda rng: _random_change(rng, removing=True),
    count=6,
)
def _removed(answer: Answer, before: list[Any], after: list[Any]) -> None:
    why = "A new message may stand anywhere in after, and a message that has gone is not new."
    _finds_the_new(answer, before, after, why)


@new_messages.criterion(
    "goes by id and nothing else",
    examples=[
        _change("h1 a2=Friday", "h1 a2=Monday h3"),
        _change("h1=Yes a2", "h1=Yes a2 h3=Yes"),
        _change("h1", "h1 a2=OK a3=OK"),
        _change("hx1", "hx1 hX1"),
        {"before": [_message("a1=Hi")], "after": [HumanMessage("Hi", id="a1")]},
    ],
)
def _by_id(answer: Answer, before: list[Any], after: list[Any]) -> None:
    why = "An edited message is not new, and a repeated text is. Ask only if its id is in before."
    _finds_the_new(answer, before, after, why)


@new_messages.criterion(
    "leaves both lists unchanged", examples=[_change("h3 a1", "a1 h4 a2")], guard=True
)
def _unchanged(answer: Answer, before: list[Any], after: list[Any]) -> None:
    call_purely(
        answer, "The lists belong to the graph. Build a new one.", before=before, after=after
    )
