from random import Random

from langchain_core.messages import HumanMessage, ToolMessage

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, outline
from course_utils.checking.kit.conditions import REAL_MESSAGES
from course_utils.checking.kit.histories import expect_messages, history, random_turns, turn_starts
from course_utils.checking.kit.purity import call_purely
from course_utils.exercises.l05_trimming._shared import Messages, copied, wordless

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
    got = expect_messages(answer(copied(messages), limit))
    if got == expected:
        return
    numbered = [message.model_copy(update={"id": str(at)}) for at, message in enumerate(messages)]
    if len(got) != len(expected) == len(expect_messages(answer(numbered, limit))):
        why = "This fails only when two messages are equal. Find positions with enumerate."
    elif not got:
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
    + [_cut("ha h", 4), _cut("ha ha", 6)],
    generate=_roomy,
    count=2,
)(_judge_cut)

recent_turns.criterion(
    "never cuts inside a tool round",
    examples=[_cut("h1a ha", limit) for limit in (4, 5, 3, 2)] + [_cut("h3a h1a", 7)],
    also=REAL_MESSAGES,
)(_judge_cut)

recent_turns.criterion(
    "keeps as many whole turns as fit",
    examples=[_cut("ha h", 1), _cut("h h h", 2), _cut("ha h ha", 3), _cut("ha h ha", 2)]
    + [_cut("ha h3a ha", 6), _cut("haa ha", 3), _cut("hsa ha", 4), _cut("ha hsa h", 4)]
    + [_cut("ha ha h1", 5), _cut("ha ha haa", 5), _cut("ha ha hha", 5), _cut("ha h11a hh", 8)]
    + [_cut("h1 ha", 3), _cut("ha h1 h", 4), _cut("ha" * 53, 103), _cut("ha" * 15, 5)]
    + [{"messages": wordless(history("ha ha ha")), "limit": 5}]
    + [_alike("ha ha ha", 4), _alike("ha ha ha", 3), _alike("h h h", 2)],
    generate=_tight,
    count=4,
)(_judge_cut)

recent_turns.criterion(
    "keeps the last turn even when it is too long",
    examples=[_cut("ha", 1), _cut("ha h1", 2), _cut("ha h1a", 3), _cut("ha h ha", 1)]
    + [_cut("h", 0), _cut("ha h", 0), _cut("ha ha", 0), _cut("ha h" + "2" * 15, 4)]
    + [_alike("ha ha", 1), _alike("ha haaa", 2)],
    generate=_too_tight,
    count=4,
)(_judge_cut)


@recent_turns.criterion(
    "leaves its argument unchanged",
    examples=[_cut("", 2), _cut("ha ha", 9), _cut("ha h1a", 2), _alike("ha ha", 2)],
    generate=_tight,
    count=2,
    guard=True,
)
def _history_unchanged(answer: Answer, messages: Messages, limit: int) -> None:
    why = "The caller's list was changed. Slice it, which makes a new one."
    call_purely(answer, why, messages=messages, limit=limit)
