from random import Random
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.graph.message import add_messages

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, outline
from course_utils.checking.kit.conditions import BLOCKS, LONG_TEXT, UNTIDY_TEXT
from course_utils.checking.kit.histories import expect_messages, history, random_turns, turn_starts
from course_utils.checking.kit.purity import call_purely
from course_utils.exercises.l05_trimming._shared import Messages, copied

_STALE = "Some providers use a call's id again."

shelve_results = Exercise(
    "shelve_results",
    hints=[
        "Find the position of the latest `HumanMessage`, and look only at the messages before it.",
        "A `ToolMessage` has two ids. `id` tells `add_messages` which message to replace, and "
        "`tool_call_id` tells the provider which call it answers. The new one needs both.",
    ],
    errors={"KeyError: 'tool_call_id'": "A ToolMessage cannot be made without a tool_call_id."},
    show=lambda value: _sizes(value) if isinstance(value, list) else describe(value),
)


def _sizes(messages: Messages) -> str:
    sizes = [f" of {len(m.text)} characters" * isinstance(m, ToolMessage) for m in messages]
    return ", ".join(
        outline(m) + size + " (an error)" * (getattr(m, "status", "") == "error")
        for m, size in zip(messages, sizes, strict=True)
    )


def _bulky(shape: str, sizes: list[int], max_chars: int = 80) -> Case:
    messages, left = history(shape), iter(sizes)
    for message in messages:
        size = next(left) if isinstance(message, ToolMessage) else 2 * max_chars
        message.content = (message.text * size)[:size]
    return {"messages": messages, "max_chars": max_chars}


def _failed_with_a_real_id() -> Case:
    case = _bulky("h1a h", [500])
    _, call, result, *_ = case["messages"]
    call.tool_calls[0]["id"] = result.tool_call_id = "call_Vq3xTn8LwZr5KdJ2mBhY7cPe"
    result.status = "error"
    return case


def _crowded() -> Case:
    """Many results, with equal texts that look like notes and have more bytes than characters."""
    case = _bulky("h4a hs3a h5a hh1", [81, 80, 81] * 5)
    for message in case["messages"]:
        if isinstance(message, ToolMessage):
            message.content = "[On the shelf, under call_1] ".ljust(len(message.text), "é")
    return case


def _some_bulky(rng: Random) -> Case:
    max_chars = rng.randint(80, 200)
    sizes = [max_chars + rng.choice([-50, 0, 1, 300]) for _ in range(12)]
    return _bulky(
        random_turns(rng, 1, 3) + "h2a" + rng.choice(["h", "h1", "h2a"]), sizes, max_chars
    )


def _shelved(answer: Answer, messages: Any, shelf: dict[str, str], max_chars: int) -> Messages:
    """The history after the answer's update."""
    update: Any = expect_messages(answer(copied(messages), shelf, max_chars))
    after: Any = add_messages(messages, update)
    rows = {"expected": outline(messages), "got": outline(after)}
    if len(after) > len(messages):
        raise Wrong("The note was appended. To replace a message, give the note its id.", **rows)
    if rows["got"] != rows["expected"]:
        raise Wrong("Every call still needs its ToolMessage, with the same tool_call_id.", **rows)
    return after


def _old_and_bulky(messages: Messages, max_chars: int) -> list[ToolMessage]:
    old = messages[: turn_starts(messages)[-1]]
    return [m for m in old if isinstance(m, ToolMessage) and len(m.text) > max_chars]


@shelve_results.criterion(
    "puts a short note in place of each old, bulky result",
    examples=[_bulky("h1a h", [81]), _bulky("h1 h", [81]), _failed_with_a_real_id(), _crowded()]
    + [_bulky("h2a h", [1500, 1501], max_chars=1500)],
    generate=_some_bulky,
    count=1,
)
def _leaves_notes(answer: Answer, messages: Messages, max_chars: int) -> None:
    shelf: dict[str, str] = {}
    after, retried = (_shelved(answer, messages, shelf, max_chars) for _ in range(2))
    for result in _old_and_bulky(messages, max_chars):
        note = after[messages.index(result)]
        if len(note.text) > max_chars:
            kept = note.text == result.text
            why = "An old result is still" if kept else "The note itself is"
            raise Wrong(f"{why} longer than max_chars.", got=_sizes(after))
        if result.tool_call_id not in note.text:
            raise Wrong("The note's text must name the key on the shelf.", got=describe(note))
        if result in retried:
            why = "A result needs its note even if the shelf has its text, as after a failed run."
            raise Wrong(why, got=_sizes(retried))


@shelve_results.criterion(
    "keeps each whole text on the shelf",
    examples=[_bulky("h1a h", [81]), _failed_with_a_real_id(), _crowded()],
    generate=_some_bulky,
    count=1,
    also=[LONG_TEXT, UNTIDY_TEXT, BLOCKS],
)
def _fills_the_shelf(answer: Answer, messages: Messages, max_chars: int) -> None:
    moved = {m.tool_call_id: str(m.text) for m in _old_and_bulky(messages, max_chars)}
    for shelf in ({"call_0": "An earlier result.", "call_2": _STALE}, {}):
        expected = shelf | moved
        why = "The shelf gains each replaced text, under its tool_call_id, and keeps what it held."
        if not shelf:
            why = "An empty shelf stayed empty. Fill the dict that you were given, never a new one."
        _shelved(answer, messages, shelf, max_chars)
        if shelf.keys() > expected.keys():
            why = "Only results before the latest HumanMessage, of more than max_chars, go there."
        elif shelf.get("call_2") == _STALE != expected["call_2"] and "call_1" in shelf:
            why = "The shelf kept an older text under this id. Store the new text over it."
        expect(shelf, expected, why, show=_shelf_sizes)


def _shelf_sizes(shelf: dict[str, str]) -> str:
    return ", ".join(f"{key}: {len(str(text))} characters" for key, text in shelf.items()) or "{}"


@shelve_results.criterion(
    "touches nothing else",
    examples=[_bulky("h1", [500]), _bulky("h1a h", [80]), _bulky("ha h1a", [500]), _crowded()]
    + [_bulky("h2a h", [1500, 1501], max_chars=1500)],
    also=[BLOCKS],
    guard=True,
)
def _spares_the_rest(answer: Answer, messages: Messages, max_chars: int) -> None:
    after = _shelved(answer, messages, {}, max_chars)
    due = _old_and_bulky(messages, max_chars)
    for at, (old, new) in enumerate(zip(messages, after, strict=True)):
        if old != new and old not in due:
            if at > turn_starts(messages)[-1]:
                raise Wrong("The latest turn stays whole: the model needs it.", got=_sizes(after))
            raise Wrong("Only tool results of more than max_chars go.", got=_sizes(after))
    why = "A message was edited in place. Build a new one."
    call_purely(lambda given: answer(given, {}, max_chars), why, messages=messages)
