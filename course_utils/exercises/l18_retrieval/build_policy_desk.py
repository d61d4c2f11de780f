from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Exercise, Wrong, describe, expect
from course_utils.checking.kit.agent_threads import Thread
from course_utils.checking.kit.conditions import (
    BLOCKS,
    BRACES,
    LONG_TEXT,
    PADDING,
    UNTIDY_TEXT,
    scripted_model,
)
from course_utils.checking.kit.customers import customer
from course_utils.checking.kit.histories import history
from course_utils.checking.kit.replies import expect_sent
from course_utils.exercises.l18_retrieval._shared import (
    BY_OWNER,
    BY_SCORE,
    NOT_FOUND,
    QUESTION,
    SEARCH_ERRORS,
    Row,
    askers,
    expect_passages,
    random_shelf,
    store_of,
)

build_policy_desk = Exercise(
    "build_policy_desk",
    hints=[
        "One node is enough: search, call the model if anything was found, and test the reply "
        "before you return it. A node's second parameter, `runtime`, has the context.",
        "Make a set of the cited names and a set of the retrieved sources. The reply passes if "
        "the first is not empty and is `<=` the second.",
        "Return `sources` on every path. A key that a turn does not write keeps its old value.",
    ],
    errors=SEARCH_ERRORS | {"is missing variables": BRACES.diagnosis},
)

_ROWS = [
    ("gifts.md", "everyone", 0.9),
    ("letter-17.md", "maya", 0.8),
    ("faq/Care_2.md", "everyone", 0.7),
    ("tea.md", "everyone", 0.6),
    ("letter-18.md", "omar", 0.95),
]
_ONCE = "Call model once if anything was found, and otherwise not at all."
_GOOD = "It is free [gifts.md]."


def _system_text(messages: list[Any]) -> str:
    return "\n".join(it.text for it in messages if isinstance(it, SystemMessage))


class _Desk:
    def __init__(
        self, answer: Answer, script: Iterable[Any], rows: list[Row] = _ROWS, min_score: float = 0.5
    ) -> None:
        self.model, self.saver = scripted_model(script), InMemorySaver()
        self.requests = self.model.provider.requests
        self.store = store_of(rows)
        self.graph = answer(self.model, self.store, min_score, self.saver)
        self.thread = Thread(self.graph, context=customer(answer, "maya"))

    async def expect_turn(
        self, text: str, reply: str, sources: list[str], why: str, after: Sequence[Any] = ()
    ) -> None:
        before = len(self.thread.state.get("messages", ())) + len(after)
        self.requests.clear()
        await self.thread.say(text, after)
        if len(self.requests) > 1:
            raise Wrong("A turn calls model once at most, even if its reply is refused.")
        self.thread.expect_saved(self.saver)
        added = [message.type for message in self.thread.state["messages"][before + 1 :]]
        expect(added, ["ai"], "A turn adds one AIMessage. Save no passages and no refused reply.")
        expect(self.thread.reply, reply, why)
        why = "sources is what this turn's reply cites: sorted, without repeats, and [] for none."
        plain = [name for name in sources if "/" not in name]
        narrow = {"A citation was missed. A name may hold any character but a bracket.": plain}
        expect(self.thread.state.get("sources"), sources, why, narrow)


@build_policy_desk.criterion(
    "shows the model the right passages, or does not call it",
    examples=[*BY_SCORE[1:], *BY_OWNER[1:]],
    generate=random_shelf,
    count=1,
    points=2,
)
async def _retrieves(answer: Answer, source_owner_score: list[Row], min_score: float) -> None:
    desk = _Desk(answer, [_GOOD] * 4, source_owner_score, min_score)
    for user_id in askers(source_owner_score):
        desk.requests.clear()
        if user_id != "maya":
            desk.thread = Thread(desk.graph, user_id, customer(answer, user_id))
        await desk.thread.say(QUESTION)
        sent = [message for request in desk.requests[:1] for message in request.messages]
        system = _system_text(sent)
        if sent and not system:
            raise Wrong("The passages go in a system message.", sent=describe(sent))
        due = expect_passages(system, source_owner_score, min_score, user_id)
        expect(len(desk.requests), int(bool(due)), _ONCE, show="calls to model: {}".format)


@build_policy_desk.criterion(
    "passes a reply only if it cites what was retrieved",
    examples=[
        {
            "reply": "Yes [in cmd], not tea.md [or tea.md too]: [letter-17.md](page 2).",
            "_cited": ["letter-17.md"],
        },
        {
            "reply": "A [gifts.md], b [letter-17.md][faq/Care_2.md], c [gifts.md].",
            "_cited": ["faq/Care_2.md", "gifts.md", "letter-17.md"],
        },
        *(
            {"reply": it, "_cited": []}
            for it in ("See gifts.md.", "No [Care_2.md].", "No [Gifts.md].")
        ),
        {"reply": "Free [gifts.md], for ever [gift rules.md].", "_cited": []},
        {"reply": f"Free [gifts.md].\n{PADDING}\nFor ever [tea.md].", "_cited": []},
    ],
    points=2,
)
async def _verifies(answer: Answer, reply: str, _cited: list[str]) -> None:
    if _cited:
        why = "Every citation here was retrieved, so the model's reply stands as it is."
    elif "[" in reply:
        last = reply[reply.rindex("[") : -1]
        why = f"The reply ends by citing {last}, which this turn did not retrieve. Give NOT_FOUND."
        if last == "[Gifts.md]":
            why = "The reply cites Gifts.md, but the source is gifts.md. Case counts in a name."
    else:
        why = "A reply with no citation becomes NOT_FOUND."
    await _Desk(answer, [reply]).expect_turn(QUESTION, reply if _cited else NOT_FOUND, _cited, why)
    if _cited == ["letter-17.md"]:
        why = "A cited page scored below min_score. The model never saw it, so that is a guess."
        await _Desk(answer, [reply], min_score=0.85).expect_turn(QUESTION, NOT_FOUND, [], why)


@build_policy_desk.criterion(
    "judges each turn of a conversation by itself", also=[LONG_TEXT, UNTIDY_TEXT, BLOCKS]
)
async def _converses(answer: Answer) -> None:
    desk = _Desk(answer, [_GOOD] * 3)
    why = "This reply cites what was retrieved."
    await desk.expect_turn(QUESTION, _GOOD, ["gifts.md"], why, after=history("ha" * 11))
    why = "Search for the latest message. When nothing is found, the reply is NOT_FOUND."
    await desk.expect_turn("Can I park?", NOT_FOUND, [], why)
    expect(len(desk.requests), 0, _ONCE, show="calls to model: {}".format)
    desk.store.delete(list(desk.store.store)[:1])
    why = "The cited page was retrieved in an earlier turn, but not in this one."
    await desk.expect_turn(QUESTION, NOT_FOUND, [], why)
    if desk.requests:
        expect_sent(desk.requests[0], desk.thread.state["messages"][:-1])
    sent = [message for request in desk.requests for message in request.messages]
    expect_passages(_system_text(sent), _ROWS[1:], 0.5, "maya")
