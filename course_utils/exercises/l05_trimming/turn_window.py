from contextlib import suppress
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages

from course_utils.checking import Answer, Case, Exercise, Wrong, describe
from course_utils.checking.kit.conditions import REAL_MESSAGES, SAME_WORDS
from course_utils.checking.kit.histories import expect_messages, history, random_turns, turn_starts
from course_utils.checking.kit.purity import call_purely
from course_utils.exercises.l05_trimming._shared import Messages, copied, wordless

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
    copies: Any = map(copied, (current, update))
    merged: Any = add_messages(*copies)
    starts = turn_starts(merged)
    expected = merged[starts[-turns] :] if len(starts) > turns else merged
    reducer = answer(turns)
    answer(turns + 1)  # Another key's window must not change this one.
    got = expect_messages(reducer(current, update))
    if got == expected:
        return
    if any(isinstance(message, RemoveMessage) for message in got):
        why = "A RemoveMessage was stored as if it were a message. Only add_messages obeys it."
    elif any(message not in merged for message in got):
        why = "A message that the update replaces or removes is still there. + only appends."
    elif len({message.id for message in got}) < len(got):
        why = "A message stands twice. add_messages(current, update) already holds all of both."
    elif got and not isinstance(got[0], HumanMessage):
        why = "The window opens in the middle of a turn. A turn is not always two messages."
    elif len(turn_starts(got)) == len(turn_starts(expected)):
        why = "The turns that stay must stay whole and in order, tool calls and results too."
    else:
        why = "The window holds the wrong number of turns. Count the HumanMessages after merging."
    raise Wrong(why, expected=describe(expected), got=describe(got))


turn_window.criterion(
    "keeps the last turns whole",
    examples=[_write("", history("h"), 2), _write("h1a", [HumanMessage("Thanks.", id="new")], 2)]
    + [_write("ha h1", [AIMessage("Done.", id="new")], 1)]
    + [_write("ha h ha", [HumanMessage("Hello?", id="new")], 3), _write("hsaa hsa", [], 1)]
    + [_write("ha", [HumanMessage("Thanks.", id="new")], 3)]
    + [_write("", history("ha ha h"), 2), _write("", wordless(history("ha ha h")), 2)]
    + [_write("ha" * 14 + "h99", [AIMessage("Done.", id="new")], 12)],
    generate=_appending,
    count=4,
    also=[SAME_WORDS, *REAL_MESSAGES],
    points=2,
)(_judge_window)


@turn_window.criterion(
    "replaces by id and obeys RemoveMessage",
    examples=[
        _write("ha", [AIMessage("Reply 2, edited.", id="m2")], 2),
        _write("ha ha", [HumanMessage("Question 3, edited.", id="m3")], 2),
        _write("ha ha", [RemoveMessage("m3"), RemoveMessage("m4")], 2),
        _write("ha ha", [RemoveMessage("m1"), RemoveMessage("m2")], 1),
        _write("ha", [RemoveMessage(REMOVE_ALL_MESSAGES)], 2),
        _write("ha", [RemoveMessage(REMOVE_ALL_MESSAGES), *history("hah ha")], 2),
        _write(
            "ha ha", [AIMessage("", id="m2"), RemoveMessage("m4"), HumanMessage("Hi", id="new")], 2
        ),
        _write(
            "ha ha", [RemoveMessage("m3"), RemoveMessage("m4"), HumanMessage("Hi", id="new")], 2
        ),
        _write("ha" * 6, [RemoveMessage("unknown")], 9),
    ],
)
def _merges(answer: Answer, turns: int, current: Messages, update: Messages) -> None:
    if update[0].id != "unknown":
        return _judge_window(answer, turns, current, update)
    with suppress(ValueError):
        answer(turns)(current, update)
        raise Wrong("add_messages raises ValueError when a removal names an unknown id. Let it.")


@turn_window.criterion(
    "leaves its arguments unchanged",
    examples=[_write("ha ha", [RemoveMessage("m4"), AIMessage("Edited.", id="m2")], 1)],
    generate=_appending,
    count=2,
    guard=True,
)
def _window_is_pure(answer: Answer, turns: int, current: Messages, update: Messages) -> None:
    why = "The reducer changed a list that it was given, as += does."
    call_purely(answer(turns), why, current=current, update=update)
