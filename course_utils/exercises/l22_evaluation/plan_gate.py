from functools import cache
from itertools import count
from random import Random

from course_utils.checking import Answer, Case, Exercise, Wrong, describe

plan_gate = Exercise(
    "plan_gate",
    hints=[
        "Search. Try 1 play, then 2, and so on. For each, try the marks from the highest down, "
        "until the bad agent passes too often. Return the first pair that meets both conditions.",
        "The good agent fails with the chance `1 - chance_to_pass(good, plays, mark)`. The marks "
        "go up to `plays` itself, so the range ends at `plays + 1`.",
    ],
    # These are what a search raises when it runs out. comb and unpacking raise ValueError too.
    errors={
        "StopIteration|ValueError(?!.*(non-negative|unpack))": "These rates have a gate. If the "
        "search gave up, let it try up to 100 plays, and every mark from 1 to plays."
    },
)


@cache
def _passing(rate: float, plays: int, mark: int) -> float:
    if mark <= 0 or mark > plays:
        return float(mark <= 0)
    return rate * _passing(rate, plays - 1, mark - 1) + (1 - rate) * _passing(rate, plays - 1, mark)


def _smallest(good: float, bad: float, risk: float) -> tuple[int, int]:
    return next(
        (plays, mark)
        for plays in count(1)
        for mark in range(plays + 1)
        if max(1 - _passing(good, plays, mark), _passing(bad, plays, mark)) <= risk
    )


def _planned(answer: Answer, good: float, bad: float, risk: float) -> tuple[int, int]:
    match got := answer(good, bad, risk):
        case [int(plays), int(mark)] if 0 <= mark <= plays <= 300:
            pass
        case None:
            why = "No gate was returned. If the search gave up, let it go on until it finds one."
            raise Wrong(why, expected=describe(_smallest(good, bad, risk)), got="None")
        case _:
            why = "Return two whole numbers: the plays, and then a mark that is no larger."
            raise Wrong(why, expected=describe(_smallest(good, bad, risk)), got=describe(got))
    for chance, why in [
        (1 - _passing(good, plays, mark), "The good agent fails this gate too often."),
        (_passing(bad, plays, mark), "The bad agent passes this gate too often."),
    ]:
        if chance > risk:
            raise Wrong(why, got=describe(got), chance=f"{chance:.5f}")
    return plays, mark


def _rates(good: float, bad: float, risk: float) -> Case:
    return {"good": good, "bad": bad, "risk": risk}


def _random_rates(rng: Random) -> Case:
    # The risk has more digits than a short gate's chances, so that rounding never decides.
    return _rates(rng.randint(85, 95) / 100, rng.randint(40, 60) / 100, 0.1000003)


@plan_gate.criterion(
    "keeps both kinds of mistake within the risk",
    examples=[_rates(0.9, 0.6, 0.05), _rates(1.0, 0.5, 0.0312), _rates(0.5, 0.0, 0.0312)],
    generate=_random_rates,
    count=1,
)
def _is_safe(answer: Answer, **rates: float) -> None:
    _planned(answer, **rates)


@plan_gate.criterion(
    "uses as few plays as it can",
    examples=[_rates(0.95, 0.1, 0.2), _rates(0.99, 0.5, 0.1), _rates(0.75, 0.25, 0.25)]
    + [_rates(0.5, 0.01, 0.1), _rates(0.6, 0.45, 0.4), _rates(0.85, 0.73, 0.07)],  # 100 plays.
    generate=_random_rates,
    count=3,
    points=2,
)
def _is_smallest(answer: Answer, **rates: float) -> None:
    got, best = _planned(answer, **rates), _smallest(**rates)
    if got[0] > best[0]:
        raise Wrong(
            "A gate with fewer plays would do. Try every number of plays from 1, and every mark up "
            "to plays itself. A chance of exactly risk is allowed.",
            expected=describe(best),
            got=describe(got),
        )
