import time
from random import Random
from typing import Any
from uuid import uuid4

import time_machine
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.trial import changing
from course_utils.exercises.l21_workflows._shared import ERRORS, NOT_YET

build_price_list = Exercise(
    "build_price_list",
    hints=[
        "Three steps: get the rates, work out the prices, ask the questions. The first and the "
        "last fan out with `Send`.",
        "Send the cached node one town and nothing else, once for each different town. It returns "
        "`{'rates': {town: ...}}`, which `operator.or_` merges.",
        "Call `discount` in the middle node, which is not cached and does not run again at a "
        "resume. Then send each parcel and its price to a node that may interrupt.",
    ],
    errors=ERRORS,
)

_RATE_SECONDS = 3600
_ASK_ABOVE = 20
_RATES = {"Leeds": 8, "York": 12.125, "Bath": 23, "Ely": 5, "Wick": 23.25, "Oban": 40}


class _Office:
    """The graphs that it builds share one saver and one cache, as two workers would."""

    def __init__(self, answer: Answer) -> None:
        self.answer, self.saver = answer, InMemorySaver()
        self.cache: Any = InMemoryCache()
        self.rates = dict(_RATES)
        self.discounts: dict[str, float] = {"maya": 3, "omar": 1}
        self.restart()
        self.towns_asked: list[str] = []

    def _rate(self, town: str) -> float:
        self.towns_asked.append(town)
        return self.rates[town]

    def restart(self) -> None:
        built = self.answer(self._rate, lambda name: self.discounts[name], self.saver, self.cache)
        self.graph = expect_graph(built)

    def _run(self, inputs: Any) -> None:
        self.result = run(self.graph, inputs, self.config)
        self.waiting = self.graph.get_state(self.config).interrupts

    def start(self, customer: str, parcels: dict[str, str]) -> dict[str, float]:
        """Returns the price that each parcel should have."""
        self.config = on_thread(str(uuid4()))
        self.towns_asked.clear()
        self._run({"customer": customer, "parcels": dict(parcels)})
        return {key: _RATES[town] - self.discounts[customer] for key, town in parcels.items()}

    def expect_questions(self, prices: dict[str, float]) -> None:
        due = [{"parcel": key, "price": it} for key, it in prices.items() if it > _ASK_ABOVE]
        got = [question.value for question in self.waiting]
        if len(got) == len(due) and all(question in got for question in due):
            return
        why = "Ask about each price over ASK_ABOVE, after the discount, and about no other."
        if len(got) == 1 and got[0] in due:
            why = "The questions come one at a time. Give each parcel a branch of its own."
        raise Wrong(why, expected=describe(due), got=describe(got))

    def decide(self, actions: dict[str, str]) -> None:
        asked = {it.value["parcel"]: it.id for it in self.waiting}
        for parcel in sorted(actions.keys() - asked.keys()):
            raise Wrong("A question vanished before it was answered.", parcel=parcel)
        self.restart()
        self._run(Command(resume={asked[key]: {"action": it} for key, it in actions.items()}))

    def expect_prices(self, due: dict[str, float], why: str, **mistakes: dict[str, float]) -> None:
        if self.waiting:
            got = describe([question.value for question in self.waiting])
            raise Wrong("No question should be waiting now.", got=got)
        if not isinstance(self.result, dict) or "prices" not in self.result:
            raise Wrong("The result has no key prices.", got=describe(self.result))
        for digits in (0, 1, 2):
            rounded = {key: round(price, digits) for key, price in due.items()}
            if self.result["prices"] == rounded:
                why = "The prices were rounded. Keep every digit."
        expect(self.result["prices"], due, why, mistakes)


def _cheap_parcels(rng: Random) -> Case:
    numbers = rng.sample(range(10, 99), 12)
    towns = ["Leeds", "York", "Bath", "Ely"] * 3
    return {"parcels": {f"P{n}": town for n, town in zip(numbers, towns, strict=True)}}


@build_price_list.criterion(
    "prices each parcel with today's discount for this customer",
    generate=_cheap_parcels,
    count=1,
)
def _prices(answer: Answer, parcels: dict[str, str]) -> None:
    office = _Office(answer)
    first = office.start("maya", parcels)
    office.expect_questions(first)
    left_out = "A parcel is missing. A price of exactly ASK_ABOVE needs no approval, so it stays."
    office.expect_prices(
        first,
        "Each parcel needs a price: the town's rate minus the customer's discount.",
        **{left_out: {key: price for key, price in first.items() if price < _ASK_ABOVE}},
    )
    why = "A later run has the wrong prices. A discount may be a fraction, and a price may be 0."
    stale = "An earlier run's discount was used again. Keep it out of the cached node."
    earlier = first
    for customer, discount in [("maya", 5), ("omar", 3.5)]:
        office.discounts[customer] = discount
        due = office.start(customer, parcels)
        office.expect_prices(
            due, why, **{stale: first if office.result.get("prices") == first else earlier}
        )
        earlier = due


@build_price_list.criterion("asks for a town's rate once, for everyone")
def _shares_rates(answer: Answer) -> None:
    office = _Office(answer)
    office.start("maya", {"P1": "Leeds", "P2": "Leeds"})
    why = "Two parcels for one town cost one call. Branches that run together all miss the cache."
    expect(office.towns_asked, ["Leeds"], why, show="asked for {}".format)
    for customer, parcels, new_towns, why in [
        (
            "maya",
            {"P1": "Leeds", "P2": "Leeds"},
            [],
            "The same request asked again. Give the node a CachePolicy, and compile with cache.",
        ),
        (
            "omar",
            {"P3": "York", "P4": "Leeds"},
            ["York"],
            "Another request asked again. The cached node's input must be the town alone.",
        ),
    ]:
        office.restart()
        due = office.start(customer, parcels)
        expect(office.towns_asked, new_towns, why, show="asked for {}".format)
        office.expect_prices(due, "A later run has the wrong prices. What does the cache hold?")


@build_price_list.criterion(
    "keeps a rate for RATE_SECONDS",
    examples=[{"runs_at_seconds": [0, _RATE_SECONDS - 60, _RATE_SECONDS + 60]}],
)
def _expires(answer: Answer, runs_at_seconds: list[int]) -> None:
    office = _Office(answer)
    first, soon, late = runs_at_seconds
    for seconds in (first, soon):
        with changing(time_machine.travel(time.time() - late + seconds)):
            office.start("maya", {"P1": "Leeds"})
    expect(office.towns_asked, [], "A rate was asked for again while it was still fresh.")
    office.start("maya", {"P1": "Leeds"})
    why = "An old rate was used. Give the policy a ttl of RATE_SECONDS. It is in seconds."
    expect(office.towns_asked, ["Leeds"], why)


_DEAR = {"P1": "Oban", "P2": "Leeds", "P3": "Wick", "P4": "Oban"}


@build_price_list.criterion(
    "asks all its questions at once, and acts on each answer",
    examples=[
        {"parcels": {"P1": "Wick"}, "actions": {"P1": NOT_YET}},
        {"parcels": _DEAR, "actions": {"P4": "approve", "P1": "reject", "P3": "approve"}},
    ],
)
def _asks(answer: Answer, parcels: dict[str, str], actions: dict[str, str]) -> None:
    office = _Office(answer)
    one_by_one = [{parcel: action} for parcel, action in actions.items()]
    # A question that was cached would not be asked in the second run.
    for resumes in [one_by_one, [actions]] if len(actions) > 1 else [one_by_one]:
        prices = office.start("maya", parcels)
        office.expect_questions(prices)
        for decisions in resumes:
            office.decide(decisions)
        due = {key: it for key, it in prices.items() if actions.get(key, "approve") == "approve"}
        office.expect_prices(due, "A parcel that was asked about stays only if it was approved.")


@build_price_list.criterion("charges the price that was approved")
def _keeps_its_word(answer: Answer) -> None:
    office = _Office(answer)
    prices = office.start("maya", {"P1": "Oban"})
    office.expect_questions(prices)
    office.discounts["maya"], office.rates["Oban"] = 0, 50
    office.cache.clear()  # As when the manager takes longer than RATE_SECONDS.
    office.decide({"P1": "approve"})
    changed: dict[str, dict[str, float]] = {
        "The discount changed during the pause, and the resume read it again. Work out the price "
        "in an earlier node.": {"P1": _RATES["Oban"]},
        "The rate expired during the pause, and the resume asked for it again. Work out the price "
        "in an earlier node.": {"P1": 47},
    }
    office.expect_prices(prices, "An approved parcel gets the price in its question.", **changed)
