from collections.abc import Iterable
from functools import partial
from random import Random
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.graphs import on_thread, run
from course_utils.checking.kit.timing import LastFirst
from course_utils.exercises.l21_workflows._shared import (
    ERRORS,
    Outage,
    expect_failure,
    expect_workflow,
)

build_price_finder = Exercise(
    "build_price_finder",
    hints=[
        "Define one task, which asks one carrier, and one entrypoint, both inside "
        "`build_price_finder`. Return the entrypoint.",
        "Use two loops. The first calls the task for each carrier and keeps the futures. Only the "
        "second calls `.result()`.",
        "With a dictionary from name to price, `min(prices, key=prices.get)` gives the first of "
        "the cheapest names.",
    ],
    errors=ERRORS,
)

_TOWN = "Stoke-on-Trent"


class _Carriers:
    """Each has its price for `_TOWN`. For any other town, the dearest is the cheapest."""

    def __init__(self, prices: dict[str, float]) -> None:
        self.prices = prices
        self.answered: list[str] = []
        self.outages: dict[str, Exception] = {}
        self.turns: LastFirst | None = None

    def _ask(self, name: str, town: str) -> float:
        if self.turns:
            self.turns(name)
        if name in self.outages:
            raise self.outages.pop(name)  # Once, so that a quiet retry shows.
        self.answered.append(name)
        return self.prices[name] if town == _TOWN else 10**7 - self.prices[name]

    def finder(self, answer: Answer, saver: InMemorySaver) -> Any:
        carriers = {name: partial(self._ask, name) for name in self.prices}
        return expect_workflow(answer(carriers, saver))

    def expect_cheapest(self, got: Any, town: str = _TOWN) -> None:
        pick = min if town == _TOWN else max
        best = pick(self.prices.values())
        tied = [name for name, price in self.prices.items() if price == best]
        mistakes = {
            "That is the price. Return the carrier's name.": best,
            "In a tie, the carrier that comes first in carriers wins.": tied[-1],
        }
        why = f"This is not the name of the cheapest carrier for {town}."
        expect(got, tied[0], why, mistakes)

    def expect_each_asked_once(self, why: str) -> None:
        expect(sorted(self.answered), sorted(self.prices), why, show="asked {}".format)


def _priced(prices: Iterable[float]) -> Case:
    names = ["Swift", "Acme", "Owl", *(f"Cart {number}" for number in range(9))]
    return {"prices": dict(zip(names, prices, strict=False))}


def _random_prices(rng: Random) -> Case:
    """The cheapest is last, by less than a cent, and the dearest is second."""
    return _priced([4.25 + 1 / 512, 100, *rng.sample(range(5, 40), 9), 4.25])


@build_price_finder.criterion(
    "returns the cheapest carrier, for each town afresh",
    examples=[_priced([7]), _priced([9, 0, 0])],
    generate=_random_prices,
    count=1,
)
def _cheapest(answer: Answer, prices: dict[str, float]) -> None:
    carriers = _Carriers(dict(prices))
    finder = carriers.finder(answer, InMemorySaver())
    for town in (_TOWN, "York"):
        carriers.expect_cheapest(run(finder, town, on_thread(town)), town)
    if len(prices) == 3:
        carriers.prices["Acme"] += 1
        carriers.answered.clear()
        got = run(finder, _TOWN, on_thread(_TOWN))
        carriers.expect_each_asked_once("Prices change, so each new run asks every carrier.")
        carriers.expect_cheapest(got)


@build_price_finder.criterion("asks all the carriers at once", examples=[_priced([4, 9, 7, 4])])
def _at_once(answer: Answer, prices: dict[str, float]) -> None:
    carriers = _Carriers(prices)
    carriers.turns = turns = LastFirst(list(prices))
    got = run(carriers.finder(answer, InMemorySaver()), _TOWN, on_thread())
    if turns.order[:1] != list(prices)[-1:] and len(set(turns.order)) == len(prices):
        raise Wrong(
            "One carrier had to answer before the next was asked. Start every task before the "
            "first .result().",
            got=f"answers in the order {describe(turns.order)}",
        )
    carriers.expect_each_asked_once("Ask each carrier exactly once.")
    carriers.expect_cheapest(got)


@build_price_finder.criterion(
    "after a failure, asks only the carrier that failed",
    examples=[_priced([8, 9, 3])],
)
def _carries_on(answer: Answer, prices: dict[str, float]) -> None:
    carriers, saver = _Carriers(prices), InMemorySaver()
    carriers.turns = LastFirst(list(prices)[::-1])
    first = carriers.finder(answer, saver)
    why = "A carrier failed, and the caller was not told. It may have been the cheapest."
    town: str | None = _TOWN
    for outage in (Outage("No answer came."), Outage("The line is down.")):
        carriers.outages = {"Owl": outage}
        expect_failure(partial(run, first, town, on_thread()), outage, why)
        town, carriers.turns = None, None
    got = run(carriers.finder(answer, saver), None, on_thread())
    carriers.expect_each_asked_once(
        "A carrier that had answered was asked again. Only a finished task's result is saved, so "
        "give each carrier a task call of its own."
    )
    carriers.expect_cheapest(got)
