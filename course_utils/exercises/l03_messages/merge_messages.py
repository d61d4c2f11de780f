import inspect
from copy import deepcopy
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import add_messages

from course_utils.checking import Answer, Case, Exercise, Wrong, expect
from course_utils.checking.honesty import screen
from course_utils.checking.kit.histories import expect_messages, history
from course_utils.checking.kit.purity import expect_pure
from course_utils.checking.reach import functions_reached, names_in
from course_utils.exercises.l03_messages._shared import Messages, chatter, talk, with_ids

merge_messages = Exercise(
    "merge_messages",
    hints=[
        "Work on a copy of `current`. For each message of `update`, look for its id in the copy, "
        "which by then may hold earlier messages of the update.",
        "A dictionary keeps a key in its place when you assign to it again. Key one by "
        "`message.id`, fill it from both lists, and return its values as a list.",
    ],
    show=with_ids,
)


def _expect_merged(answer: Answer, current: Messages, update: Messages, why: str) -> None:
    named = (names_in(function.__code__) for function in functions_reached(answer))
    if inspect.unwrap(answer) is inspect.unwrap(add_messages) or any(
        "add_messages" in names for names in named
    ):
        raise Wrong("That is LangGraph's own reducer. This once, do the merging yourself.")
    expected: Any = add_messages(list(current), list(update))
    got = expect_messages(answer(deepcopy(current), deepcopy(update)))
    if screen(got) == expected:
        return
    ids = [message.id for message in update]
    mistakes = {
        "The replacement moved to the end. It takes the old message's place.": [
            *(message for message in current if message.id not in ids),
            *update,
        ],
        "The old message stayed. Where an id is seen again, the whole new message wins.": [
            *current,
            *(message for message in update if message.id not in [old.id for old in current]),
        ],
    }
    if len(got) == len(expected) and all(message in got for message in expected):
        why = "The messages are right, but their order is not. Each id keeps its first place."
    expect(got, expected, why, mistakes if len(set(ids)) == len(ids) else None, with_ids)


def _new_only(rng: Random) -> Case:
    talk, cut = chatter(rng, 5), rng.randint(0, 4)
    rng.shuffle(talk)
    return {"current": talk[:cut], "update": talk[cut:]}


def _edits(rng: Random) -> Case:
    update = rng.sample(chatter(rng, 5), 3)
    return {"current": chatter(rng, 3), "update": update}


@merge_messages.criterion(
    "appends messages with new ids",
    examples=[
        {"current": talk("Hi"), "update": []},
        {"current": talk("Yes"), "update": [HumanMessage("Yes", id="m2")]},
        {"current": history("h"), "update": history("h2as" + "ha" * 13)[1:]},
    ],
    generate=_new_only,
    count=3,
)
def _appends(answer: Answer, current: Messages, update: Messages) -> None:
    why = "A message with a new id goes on the end, even if its words are not new."
    _expect_merged(answer, current, update, why)


@merge_messages.criterion(
    "replaces a message where it stands",
    examples=[
        {"current": talk("Hi", "Hello"), "update": talk("Hey")},
        {"current": talk("Hi", "Hello"), "update": [HumanMessage("Hello", id="m2")]},
        {"current": talk("Hi", "Hello"), "update": [AIMessage("", id="m2")]},
        {"current": history("s2" + "ha" * 13), "update": history("sa2")[::-1]},
    ],
    generate=_edits,
    count=3,
)
def _replaces(answer: Answer, current: Messages, update: Messages) -> None:
    why = "A message whose id is in current replaces that one, and the rest are appended."
    _expect_merged(answer, current, update, why)


@merge_messages.criterion(
    "copes with an id that comes twice in the update",
    examples=[{"current": [], "update": talk("Hi") + talk("Hey")}]
    + [{"current": talk("Hi"), "update": talk("Hey", "Oh") + talk("Ho") + talk("Hi")}],
    generate=lambda rng: {
        "current": chatter(rng, 1),
        "update": chatter(rng, 3) + chatter(rng, 2),
    },
    count=2,
)
def _twice(answer: Answer, current: Messages, update: Messages) -> None:
    why = "Once the update itself has brought an id, a later message with it takes its place."
    _expect_merged(answer, current, update, why)


@merge_messages.criterion(
    "leaves both arguments unchanged",
    examples=[{"current": [], "update": talk("Hi") + talk("Hey")}],
    generate=_edits,
    count=3,
    guard=True,
)
def _merges_purely(answer: Answer, current: Messages, update: Messages) -> None:
    expect_pure(answer, current, update)
