import json
import math
from collections.abc import Sequence
from itertools import dropwhile
from random import Random
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import SearchItem
from langgraph.store.memory import InMemoryStore

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import PADDING, REAL_MESSAGES, dressed, scripted_model
from course_utils.checking.kit.customers import customer
from course_utils.checking.kit.faults import MORE_THAN_A_PAGE
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.histories import history
from course_utils.checking.kit.restarts import earlier_process
from course_utils.checking.trial import current_trial
from course_utils.model.provider import Request

build_remembering_agent = Exercise(
    "build_remembering_agent",
    hints=[
        "Two nodes are enough, shaped like `reply` and `learn`. Each builds the namespace from "
        "`runtime.context.user_id`.",
        "Search with `query=` and `limit=3`, and filter on each hit's `score`. Build the system "
        "message for the call, and return only the reply.",
        'After the reply, the human message is `state["messages"][-2]`. Use each fact\'s own text '
        "as its key.",
    ],
    errors={
        "'NoneType' object has no attribute '(search|put)'": "runtime.store is None. Compile the "
        "graph with store=store.",
        "not supported between.*'NoneType'": "A hit has a score only if the search had a query.",
    },
)

_QUESTION = "What would you suggest?"
_DIMS = 200


def _takes_notes(request: Request) -> bool:
    return "response_format" in request.body or bool(request.tools)


class _RoundingStore(InMemoryStore):
    """Rounds its scores, so that a note can score exactly 0.1 on every machine."""

    def batch(self, ops: Any) -> Any:
        results = super().batch(ops)
        for hit in (hit for hits in results if isinstance(hits, list) for hit in hits):
            if isinstance(hit, SearchItem) and hit.score is not None:
                hit.score = round(hit.score, 2)
        return results

    async def abatch(self, ops: Any) -> Any:
        return self.batch(ops)


class _Shop:
    """The learner's graph, over a store in which each note has a set score for `_QUESTION`."""

    def __init__(self, answer: Answer, scores: dict[str, float]) -> None:
        self.scores, self.turns = scores, 0
        self.question = dressed(HumanMessage(_QUESTION)).text.strip()
        self.axes: dict[str, int] = {}
        self.facts: list[str] = []
        self.store = _RoundingStore(index={"embed": self._embed, "dims": _DIMS, "fields": ["text"]})
        self.model = scripted_model([self._respond] * 20)
        self.start(answer)

    def start(self, answer: Answer) -> None:
        self.answer = answer
        self.graph = expect_graph(answer(self.model, self.store, InMemorySaver()))

    def _embed(self, texts: Any) -> list[list[float]]:
        """Each text has an axis of its own, and leans towards the question's by its score."""
        vectors = [[0.0] * _DIMS for _ in texts]
        for text, vector in zip(map(str.strip, texts), vectors, strict=True):
            vector[0] = 1.0 if text == self.question else self.scores.get(text, 0.0)
            vector[self.axes.setdefault(text, len(self.axes) + 1)] = math.sqrt(1 - vector[0] ** 2)
        return vectors

    def _respond(self, request: Request) -> str | AIMessage:
        if not _takes_notes(request):
            return f"Reply {self.turns}."
        if not request.tools:
            return json.dumps({"facts": self.facts})
        return calling(tool_call(request.tools[0], facts=self.facts))

    def file(self, user_id: str, texts: Any) -> None:
        for text in texts:
            self.store.put(("customers", user_id, "notes"), f"old {text}", {"text": text})

    def bury(self, user_id: str) -> None:
        """Puts more than a page of other notes before this customer's."""
        items = self.store.search(("customers", user_id, "notes"), limit=_DIMS)
        self.file(user_id, (f"Fact {number}." for number in range(MORE_THAN_A_PAGE)))
        for item in items:
            self.store.delete(item.namespace, item.key)
            self.store.put(item.namespace, item.key, item.value)

    def notes(self, user_id: str) -> list[str]:
        items = self.store.search(("customers", user_id, "notes"), limit=_DIMS)
        return sorted(str(item.value.get("text")) for item in items)

    def say(self, user_id: str, thread_id: str, text: str, after: Sequence[Any] = ()) -> list[Any]:
        self.turns += 1
        self.model.provider.requests.clear()
        inputs = {"messages": dressed([*after, HumanMessage(text)])}
        context = customer(self.answer, user_id)
        return run(self.graph, inputs, on_thread(thread_id), context=context)["messages"]

    def sent(self, for_notes: bool) -> list[Any]:
        requests = [r for r in self.model.provider.requests if _takes_notes(r) == for_notes]
        why = "A run makes one call for the reply, and one with structured output for the notes."
        kind = "calls for notes" if for_notes else "calls for the reply"
        expect(len(requests), 1, why, show=lambda count: f"{kind}: {count}")
        return requests[0].messages

    def recalled(self) -> list[str]:
        system = " ".join(m.text for m in self.sent(for_notes=False) if m.type == "system")
        return [text for text in self.scores if text in system]


def _lines(messages: list[Any]) -> list[str]:
    return [f"{message.type}: {message.text}" for message in messages]


@build_remembering_agent.criterion(
    "adds one reply a run, and keeps notes out of the thread", also=REAL_MESSAGES
)
def _converses(answer: Answer) -> None:
    # The second note has the very words of the second message, which therefore finds it.
    news = "I sign my cards as M."
    notes = ["Loves oolong.", dressed(HumanMessage(news)).text.strip()]
    shop = _Shop(answer, dict(zip(notes, (0.9, 0.0), strict=True)))
    shop.file("maya", notes)
    earlier = history("ha" if current_trial().conditions else "ha" * 12)
    shop.say("maya", "monday", _QUESTION, after=earlier)
    expect(shop.recalled(), notes[:1], "Search with the new message, and send what is found.")
    after_start = dropwhile(lambda m: m.type == "system", shop.sent(for_notes=False))
    if any(notes[0] in message.text for message in after_start):
        raise Wrong("The notes come first, and then the conversation.")
    held = _lines(shop.say("maya", "monday", news))
    if any(line.startswith("system") for line in held):
        raise Wrong("A system message was saved in the thread, where its notes will go stale.")
    asked = _lines(dressed([*earlier, HumanMessage(_QUESTION), HumanMessage(news)]))
    talk = [*asked[:-1], "ai: Reply 1.", asked[-1]]
    why = "The thread keeps each message and one reply to it. Is it compiled with the saver?"
    expect(held, [*talk, "ai: Reply 2."], why, show=_latest)
    sent = _lines([m for m in shop.sent(for_notes=False) if m.type != "system"])
    expect(sent, talk, "The reply must be made from the thread's whole conversation.", show=_latest)
    stale = {"A note from an earlier turn was sent again. Search again in each run.": notes}
    expect(shop.recalled(), notes[1:], "On a later turn, search with that turn's message.", stale)


def _latest(lines: list[str]) -> str:
    return f"{len(lines)} messages, ending in {describe(lines[-4:])}"


def _scored(rng: Random) -> Case:
    scores = [score / 100 for score in rng.sample(range(25, 95), 5)]
    return {
        "scores": {f"Fact {n}.": s for n, s in zip(rng.sample(range(99), 5), scores, strict=True)}
    }


@build_remembering_agent.criterion(
    "recalls the best three notes that score above 0.1",
    examples=[{"scores": {"Has a cat.": 0.1, "Loves oolong.": 0.11}}],
    generate=_scored,
    count=1,
    points=2,
)
def _recalls(answer: Answer, scores: dict[str, float]) -> None:
    shop = _Shop(answer, scores)
    shop.file("maya", scores)
    shop.scores = scores | {"Just said.": 0.99, "Filed elsewhere.": 0.98}
    shop.store.put(("customers", "maya", "complaints"), "1", {"text": "Filed elsewhere."})
    shop.facts = ["Just said."]
    shop.say("maya", "monday", _QUESTION)
    if "Filed elsewhere." in shop.recalled():
        raise Wrong('An item that is not a note was sent. Search only this customer\'s "notes".')
    if "Just said." in shop.recalled():
        raise Wrong("A fact from this very message took an older note's place. Recall first.")
    third_best = sorted(scores.values())[-3:][0]
    wanted = [text for text, score in scores.items() if score > 0.1 and score >= third_best]
    mistakes = {
        "No note was in the system message. Send the hits that score above 0.1.": [],
        "A poor match was sent. A search returns its best, however low they score.": [
            text for text, score in scores.items() if score >= third_best
        ],
    }
    expect(shop.recalled(), wanted, "Only the three nearest notes may be sent.", mistakes)


def _told(rng: Random) -> Case:
    pets = rng.sample(["cat", "dog", "hen", "pony"], 2)
    start = "The customer, who lives with a sister in a small house by the river in Leeds, has a"
    alike = [f"{start} {pet} at home." for pet in pets]
    return {"facts": [*alike, *(f"Owns pot {number}." for number in range(10))]}


@build_remembering_agent.criterion("saves each fact once", generate=_told, count=1)
def _remembers(answer: Answer, facts: list[str]) -> None:
    with earlier_process(answer) as as_it_was:
        shop = _Shop(as_it_was, dict.fromkeys(facts[:2], 0.98))  # So those two are near each other.
        _saves_in_two_visits(shop, facts)
    shop.bury("maya")
    shop.start(answer)
    shop.facts = [facts[0], "Has a new kettle."]
    shop.say("maya", "next year", "Some news.")
    why = (
        "Among many notes, and after a restart, a fact must still be saved exactly once. hash() "
        "differs in each process, memory is lost, and a search gives ten items."
    )
    for copies in map(shop.notes("maya").count, shop.facts):
        expect(copies, 1, why, show="copies: {}".format)


def _saves_in_two_visits(shop: _Shop, facts: list[str]) -> None:
    shop.facts = facts
    shop.say("maya", "monday", "Some news.")
    notes = shop.notes("maya")
    why = 'Each fact must be an item {"text": ...} of its own, among this customer\'s notes.'
    if notes in (facts[-1:], sorted(facts[1:])):
        why = "A fact replaced a different one. Make its key from all of its text, not from a part."
    elif notes == sorted({*facts} - {facts[1]}):
        why = "A new fact was left out. Two facts can be near in meaning, and still differ."
    expect(notes, sorted(facts), why)
    shop.facts = ["Loves oolong.", facts[0], "Loves oolong."]
    shop.say("maya", "friday", "More news.")
    expect(shop.recalled(), [], "When no note scores above 0.1, none is sent.")
    notes = shop.notes("maya")
    why = "A later fact must be added beside the earlier ones, under a key of its own."
    if len(set(notes)) < len(notes):
        why = "The same fact made a second note. Make its key from its text."
    expect(notes, sorted([*facts, "Loves oolong."]), why)


@build_remembering_agent.criterion("takes notes from the new message alone")
def _listens(answer: Answer) -> None:
    shop = _Shop(answer, {"Loves oolong.": 0.9})
    shop.file("maya", shop.scores)
    shop.question, shop.facts = PADDING + _QUESTION, ["Wants ideas."]
    earlier = [HumanMessage("Good morning, Kettle & Leaf"), AIMessage("Reply 0.")]
    shop.say("maya", "monday", shop.question, after=earlier)
    sent = shop.sent(for_notes=True)
    text = " ".join(message.text for message in sent)
    others = ["Good morning, Kettle & Leaf", "Reply 0.", "Reply 1.", "Loves oolong."]
    if shop.question not in text or any(other in text for other in others):
        raise Wrong(
            "Notes must come from the customer's new message alone, or the agent's own words "
            "turn into facts.",
            sent=describe(sent),
        )
    why = "Save the facts on a thread's later turns too."
    expect(shop.notes("maya"), ["Loves oolong.", *shop.facts], why)
    if _takes_notes(shop.model.provider.requests[0]):
        raise Wrong("The customer had to wait while the notes were taken. Reply before that.")


@build_remembering_agent.criterion("keeps customers apart")
def _keeps_apart(answer: Answer) -> None:
    shop = _Shop(answer, {"Loves oolong.": 0.9, "Loves sencha.": 0.8})
    customers = {"maya": "Loves oolong.", "Omar": "Loves sencha."}
    for user_id, note in customers.items():
        shop.file(user_id, [note])
    shop.facts = ["Likes tea."]  # Both say it, so each needs a copy.
    for user_id, note in customers.items():
        shop.say(user_id, f"chat-{shop.turns}", _QUESTION)
        why = "Each customer gets their own notes and nobody else's. Use the context's user_id."
        expect(shop.recalled(), [note], why)
        expect(shop.notes(user_id), [*shop.facts, note], why)
