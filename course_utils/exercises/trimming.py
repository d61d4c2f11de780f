"""Lesson 5: cutting a history without breaking it."""

from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
)
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages

from course_utils.checking import Case, Exercise, Wrong, describe, expect, outline
from course_utils.exercises.histories import (
    expect_messages,
    history,
    random_turns,
    turn_starts,
)

Answer = Callable[..., Any]
Messages = list[BaseMessage]

recent_turns = Exercise(
    "recent_turns",
    hints=[
        "The only places where you may cut are the positions of the `HumanMessage`s. List them.",
        "A cut at position `start` keeps `len(messages) - start` messages. You want the first "
        "cut that keeps at most `limit`.",
        "Loop over the positions and return `messages[start:]` at the first that fits. After the "
        "loop, cut at the last position, or return `[]` if there is none.",
    ],
    errors={
        "^(IndexError|StopIteration|ValueError: m(ax|in))": "Your code took an item from an empty "
        "list. The history may be empty, and it may be that no turn fits."
    },
    show=outline,
)


def _cut(shape: str, limit: int) -> Case:
    return {"messages": history(shape), "limit": limit}


def _alike(shape: str, limit: int) -> Case:
    """Messages that are equal to each other, as they are before a graph has given them ids."""
    alike = [m.model_copy(update={"id": None, "content": "Yes."}) for m in history(shape)]
    return {"messages": alike, "limit": limit}


def _roomy(rng: Random) -> Case:
    messages = history(random_turns(rng, 1, 5))
    return {"messages": messages, "limit": len(messages) + rng.randint(0, 9)}


def _tight(rng: Random) -> Case:
    messages = history(random_turns(rng, 2, 9) + rng.choice(["", "h", "h1", "hh", "a"]))
    limit = rng.randint(len(messages) - turn_starts(messages)[-1], len(messages) - 1)
    return {"messages": messages, "limit": limit}


def _too_tight(rng: Random) -> Case:
    last = rng.choice(["ha", "h1", "h2a", "h13", "h121a"])
    limit = rng.randint(1, len(history(last)) - 1)
    return _cut(random_turns(rng, 0, 3) + last, limit)


def _judge_cut(answer: Answer, messages: Messages, limit: int) -> None:
    starts = turn_starts(messages)
    fitting = [start for start in starts if len(messages) - start <= limit]
    expected = messages[(fitting or starts[-1:] or [0])[0] :]
    got = expect_messages(answer(deepcopy(messages), limit))
    if got == expected:
        return
    if not got:
        why = "Nothing is left, not even the question. The last turn always stays."
    elif got != messages[-len(got) :]:
        why = "The result must be the end of the history: in order, with nothing skipped or added."
    elif isinstance(got[0], ToolMessage):
        why = "The cut fell inside a tool round. A provider rejects a result whose call is gone."
    elif not isinstance(got[0], HumanMessage):
        why = "The cut fell inside a turn. What is kept must start with a HumanMessage."
    elif len(got) < len(expected):
        why = "An earlier turn would have fitted too. Exactly limit messages are allowed."
    elif fitting:
        why = "This is over the limit. Move the cut forward to a HumanMessage, not back."
    else:
        why = "When the last turn alone is over the limit, keep that turn and no other."
    show = describe if outline(got) == outline(expected) else outline
    raise Wrong(why, expected=show(expected), got=show(got))


recent_turns.criterion(
    "keeps a short history whole",
    examples=[_cut("", 0), _cut("", 3), _cut("h", 1), _cut("ha ha", 4), _cut("ha h1a", 7)]
    + [_cut("ha" * 60, 500)],
    generate=_roomy,
)(_judge_cut)

recent_turns.criterion(
    "never cuts inside a tool round",
    examples=[_cut("h1a ha", limit) for limit in (4, 5, 3, 2)] + [_cut("h3a h1a", 7)],
)(_judge_cut)

recent_turns.criterion(
    "keeps as many whole turns as fit",
    examples=[_cut("ha h", 1), _cut("h h h", 2), _cut("ha h ha", 3), _cut("ha h ha", 2)]
    + [_cut("ha h3a ha", 6), _cut("haa ha", 3), _cut("hsa ha", 4), _cut("ha hsa h", 4)]
    + [_cut("h1 ha", 3), _cut("ha h1 h", 4), _cut("ha" * 60, 101)]
    + [_alike("ha ha ha", 4), _alike("ha ha ha", 3), _alike("h h h", 2)],
    generate=_tight,
    count=60,
)(_judge_cut)

recent_turns.criterion(
    "keeps the last turn even when it is too long",
    examples=[_cut("ha", 1), _cut("ha h1", 2), _cut("ha h1a", 3), _cut("ha h ha", 1)]
    + [_cut("h", 0), _cut("ha h", 0), _cut("ha ha", 0), _cut("ha h" + "2" * 15, 4)]
    + [_alike("ha ha", 1), _alike("ha haaa", 2)],
    generate=_too_tight,
)(_judge_cut)


@recent_turns.criterion(
    "leaves its argument unchanged",
    examples=[_cut("", 2), _cut("ha ha", 9), _cut("ha h1a", 2), _alike("ha ha", 2)],
    generate=_tight,
    count=5,
    guard=True,
)
def _history_unchanged(answer: Answer, messages: Messages, limit: int) -> None:
    before = deepcopy(messages)
    answer(messages, limit)
    expect(messages, before, "The caller's list was changed. Slice it, which makes a new one.")


turn_window = Exercise(
    "turn_window",
    hints=[
        "There are two jobs, in this order: merge, then cut. `+=` does the first badly, and "
        "changes `current` as well.",
        "`add_messages(current, update)` is an ordinary function that returns a new list.",
        "List the positions of the `HumanMessage`s in the merged list. If there are more than "
        "`turns`, cut at `starts[-turns]`. Otherwise keep everything.",
    ],
    errors={
        "^IndexError": "There may be fewer turns than the window holds, or none at all.",
        "delete a message with an ID": "Merge first and cut afterwards, or a removal may name a "
        "message that the cut has already taken.",
    },
)


def _write(shape: str, update: Any, turns: int) -> Case:
    return {"turns": turns, "current": history(shape), "update": update}


def _appending(rng: Random) -> Case:
    messages = history(random_turns(rng, 2, 5))
    at = rng.randint(1, len(messages) - 1)
    return {"turns": rng.randint(1, 4), "current": messages[:at], "update": messages[at:]}


def _judge_window(answer: Answer, turns: int, current: Any, update: Any) -> None:
    merged: Any = add_messages(deepcopy(current), deepcopy(update))
    starts = turn_starts(merged)
    expected = merged[starts[-turns] :] if len(starts) > turns else merged
    got = expect_messages(answer(turns)(current, update))
    if got == expected:
        return
    if any(isinstance(message, RemoveMessage) for message in got):
        why = "A RemoveMessage was stored as if it were a message. Only add_messages obeys it."
    elif any(message not in merged for message in got):
        why = "A message that the update replaces or removes is still there. + only appends."
    elif got and not isinstance(got[0], HumanMessage):
        why = "The window opens in the middle of a turn. A turn is not always two messages."
    else:
        why = "The window holds the wrong number of turns. Count the HumanMessages after merging."
    raise Wrong(why, expected=describe(expected), got=describe(got))


turn_window.criterion(
    "keeps the last turns whole",
    examples=[_write("", history("h"), 2), _write("h1a", [HumanMessage("Thanks.", id="new")], 2)]
    + [_write("ha h1", [AIMessage("Done.", id="new")], 1)],
    generate=_appending,
    points=2,
)(_judge_window)

turn_window.criterion(
    "replaces by id and obeys RemoveMessage",
    examples=[
        _write("ha", [AIMessage("Reply 2, edited.", id="m2")], 2),
        _write("ha ha", [RemoveMessage("m3"), RemoveMessage("m4")], 2),
        _write("ha ha", [RemoveMessage("m1"), RemoveMessage("m2")], 1),
        _write("ha", [RemoveMessage(REMOVE_ALL_MESSAGES)], 2),
    ],
)(_judge_window)


@turn_window.criterion("leaves its arguments unchanged", generate=_appending, count=5, guard=True)
def _window_is_pure(answer: Answer, turns: int, current: Messages, update: Messages) -> None:
    before = deepcopy([current, update])
    answer(turns)(current, update)
    why = "The reducer changed a list that it was given, as += does."
    for after, given in zip((current, update), before, strict=True):
        expect(after, given, why, show=outline)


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
    sizes = [f" of {len(m.content)} characters" * isinstance(m, ToolMessage) for m in messages]
    return ", ".join(outline(m) + size for m, size in zip(messages, sizes, strict=True))


def _bulky(shape: str, sizes: list[int], max_chars: int = 80) -> Case:
    messages, left = history(shape), iter(sizes)
    for message in messages:
        size = next(left) if isinstance(message, ToolMessage) else 2 * max_chars
        message.content = (message.text * size)[:size]
    return {"messages": messages, "max_chars": max_chars}


def _some_bulky(rng: Random) -> Case:
    max_chars = rng.randint(80, 200)
    sizes = [max_chars + rng.choice([-50, 0, 1, 300]) for _ in range(12)]
    return _bulky(
        random_turns(rng, 1, 3) + "h2a" + rng.choice(["h", "h1", "h2a"]), sizes, max_chars
    )


def _shelved(answer: Answer, messages: Any, max_chars: int) -> tuple[Messages, dict[str, str]]:
    """The history after the answer's update, and what the answer put on the shelf."""
    shelf = {"call_0": "An earlier result."}
    update: Any = expect_messages(answer(deepcopy(messages), shelf, max_chars))
    after: Any = add_messages(messages, update)
    rows = {"expected": outline(messages), "got": outline(after)}
    if len(after) > len(messages):
        raise Wrong("The note was appended. To replace a message, give the note its id.", **rows)
    if outline(after) != outline(messages):
        raise Wrong("Every call still needs its ToolMessage, with the same tool_call_id.", **rows)
    return after, shelf


def _old_and_bulky(messages: Messages, max_chars: int) -> list[ToolMessage]:
    old = messages[: turn_starts(messages)[-1]]
    return [m for m in old if isinstance(m, ToolMessage) and len(m.content) > max_chars]


@shelve_results.criterion(
    "puts a short note in place of each old, bulky result",
    examples=[_bulky("h1a h", [81]), _bulky("h1a h2a ha", [500, 500, 500])],
    generate=_some_bulky,
    count=10,
)
def _leaves_notes(answer: Answer, messages: Messages, max_chars: int) -> None:
    after, _ = _shelved(answer, messages, max_chars)
    for result in _old_and_bulky(messages, max_chars):
        note = after[messages.index(result)]
        if len(note.text) > max_chars:
            kept = note.text == result.text
            why = "An old result is still" if kept else "The note itself is"
            raise Wrong(f"{why} longer than max_chars.", got=_sizes(after))
        if result.tool_call_id not in note.text:
            raise Wrong("The note's text must name the key on the shelf.", got=describe(note))


@shelve_results.criterion(
    "keeps each whole text on the shelf",
    examples=[_bulky("h1a h", [81])],
    generate=_some_bulky,
    count=10,
)
def _fills_the_shelf(answer: Answer, messages: Messages, max_chars: int) -> None:
    _, shelf = _shelved(answer, messages, max_chars)
    moved = {m.tool_call_id: m.content for m in _old_and_bulky(messages, max_chars)}
    expected = {"call_0": "An earlier result."} | moved
    why = (
        "Only results before the latest HumanMessage, of more than max_chars, go on the shelf."
        if shelf.keys() > expected.keys()
        else "The shelf gains each replaced text, under its tool_call_id, and keeps what it held."
    )
    expect(shelf, expected, why, show=_shelf_sizes)


def _shelf_sizes(shelf: dict[str, str]) -> str:
    return ", ".join(f"{key}: {len(str(text))} characters" for key, text in shelf.items()) or "{}"


@shelve_results.criterion(
    "touches nothing else",
    examples=[_bulky("h1", [500]), _bulky("h1a h", [80]), _bulky("ha h1a", [500])],
    generate=_some_bulky,
    count=10,
    guard=True,
)
def _spares_the_rest(answer: Answer, messages: Messages, max_chars: int) -> None:
    after, _ = _shelved(answer, messages, max_chars)
    due = _old_and_bulky(messages, max_chars)
    for at, (old, new) in enumerate(zip(messages, after, strict=True)):
        if old != new and old not in due:
            if at > turn_starts(messages)[-1]:
                raise Wrong("The latest turn stays whole: the model needs it.", got=_sizes(after))
            raise Wrong("Only tool results of more than max_chars go.", got=_sizes(after))
    given = deepcopy(messages)
    answer(given, {}, max_chars)
    expect(given, messages, "A message was edited in place. Build a new one.", show=_sizes)
