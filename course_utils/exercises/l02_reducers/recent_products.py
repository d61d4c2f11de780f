from copy import deepcopy
from random import Random
from typing import Annotated, TypedDict

from langgraph.graph import StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.purity import expect_pure
from course_utils.shop import PRODUCTS

recent_products = Exercise(
    "recent_products",
    hints=[
        "Define a function of `current` and `update` inside `recent_products`, and return that "
        "function without calling it. It can read `limit`.",
        "Take the update's products one at a time. For each, build a list without it, and put it "
        "on the end. Cut with `[-limit:]` last of all.",
    ],
)

_BLENDS = [f"Blend {number}" for number in range(30)]


def _reducer(answer: Answer, limit: int) -> Answer:
    reducer = answer(limit)
    if not callable(reducer):
        raise Wrong(
            "A factory returns the reducer itself: end with return and the inner function's name.",
            expected="a function",
            got=describe(reducer),
        )
    return reducer


def _all_different(rng: Random) -> Case:
    names, limit = rng.sample(list(PRODUCTS), rng.randint(2, 6)), rng.randint(1, 4)
    cut = rng.randint(0, min(limit, len(names) - 1))
    return {"limit": limit, "current": names[:cut], "update": names[cut:]}


def _with_repeats(rng: Random) -> Case:
    current = rng.sample(list(PRODUCTS), 3)
    update = rng.choices(list(PRODUCTS), k=2) + [rng.choice(current)]
    return {"limit": rng.randint(3, 5), "current": current, "update": update}


@recent_products.criterion(
    "keeps the newest products, up to the limit",
    examples=[
        {"limit": 2, "current": ["mug"], "update": []},
        {"limit": 3, "current": ["mug"], "update": ["oolong"]},
        {"limit": 1, "current": ["mug"], "update": ["oolong"]},
        {"limit": 1, "current": [], "update": ["mug", "oolong", "teapot"]},
        {"limit": 25, "current": _BLENDS[:14], "update": _BLENDS[14:]},
    ],
    generate=_all_different,
    count=6,
)
def _newest(answer: Answer, limit: int, current: list[str], update: list[str]) -> None:
    both = current + update
    mistakes = {
        "The list is longer than the limit.": both,
        "This keeps the oldest products. The newest are at the end.": both[:limit],
        "These are the right products, but the newest goes last.": both[-limit:][::-1],
    }
    why = "The update's products go after the current ones, and the last limit of them stay."
    kept = expect_type(_reducer(answer, limit)(current, update), list)
    expect(kept, both[-limit:], why, mistakes)


@recent_products.criterion(
    "moves a repeated product to the end",
    examples=[
        {"limit": 3, "current": [], "update": ["mug", "mug"]},
        {"limit": 3, "current": ["mug", "oolong"], "update": ["mug"]},
        {"limit": 2, "current": ["mug", "oolong"], "update": ["oolong"]},
        {"limit": 3, "current": ["teapot", "tea"], "update": ["tea", "mug"]},
        {"limit": 2, "current": ["mug"], "update": ["oolong", "teapot", "teapot"]},
        {"limit": 3, "current": ["mug"], "update": ["oolong", "teapot", "oolong"]},
        {"limit": 2, "current": ["mug", "oolong"], "update": ["teapot", "kettle", "mug"]},
    ],
    generate=_with_repeats,
    count=8,
    points=2,
)
def _repeats(answer: Answer, limit: int, current: list[str], update: list[str]) -> None:
    both = current + update
    latest = [name for at, name in enumerate(both) if name not in both[at + 1 :]]
    kept = expect_type(_reducer(answer, limit)(current, update), list)
    if len(set(kept)) < len(kept):
        why = "A product stands twice. Each stands once, even if one update names it twice."
    elif len(kept) > limit:
        why = "The list is longer than the limit."
    elif len(kept) < len(latest[-limit:]):
        why = "There was room for more. Drop exact repeats first, and cut to the limit afterwards."
    else:
        why = "A product stands at its latest mention, so asking again moves it to the end."
    expect(kept, latest[-limit:], why)


@recent_products.criterion(
    "is a pure reducer that LangGraph accepts",
    examples=[{"limit": 3, "current": ["mug"], "update": ["oolong"]}]
    + [{"limit": 2, "current": [], "update": ["mug", "oolong", "mug", "teapot"]}],
    generate=_with_repeats,
    count=2,
    guard=True,
)
def _fits(answer: Answer, limit: int, current: list[str], update: list[str]) -> None:
    reducer = _reducer(answer, limit)

    class Browsing(TypedDict):
        products: Annotated[list[str], reducer]

    try:
        StateGraph(Browsing)
    except ValueError as error:
        why = "LangGraph wants exactly two positional parameters. The limit is the factory's."
        raise Wrong(why, raised=str(error)) from error
    before = deepcopy(expect_pure(reducer, current, update))
    _reducer(answer, 1)([], ["mug"])
    reducer([], ["kettle", "sencha"])
    why = "The same arguments gave another result later. Keep no list or limit outside the call."
    expect(reducer(current, update), before, why)
