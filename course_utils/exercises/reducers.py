"""Lesson 2: reducers, reducer factories, purity, and nodes that share a superstep."""

from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Annotated, Any, TypedDict

from langgraph.config import get_config
from langgraph.graph import StateGraph

from course_utils.checking import (
    Case,
    Exercise,
    Wrong,
    describe,
    expect,
    expect_graph,
    expect_type,
)
from course_utils.shop import PRODUCTS

Answer = Callable[..., Any]
Values = dict[str, Any]


def expect_pure(reducer: Answer, current: Any, update: Any) -> Any:
    """The reducer's result, if it leaves both arguments as they were."""
    current_before, update_before = deepcopy((current, update))
    result = reducer(current, update)
    expect(current, current_before, "The reducer changed current in place. Build a new value.")
    expect(update, update_before, "The reducer changed update, which belongs to the node.")
    return result


merge_preferences = Exercise(
    "merge_preferences",
    hints=[
        "Make a new dictionary from the two, and then deal with the keys whose value is `None`.",
        "`current | update` is a new dictionary in which the update wins. Keep its items whose "
        "value `is not None`; a plain `if value` would lose 0 and `False` too.",
    ],
    errors={
        "^KeyError": "The update may remove a key that is not there. That is not an error.",
        "changed size during iteration": "A dict cannot lose keys while you loop over it. "
        "Build a new one.",
    },
)

_TASTES = ["leaf", "milk", "sugars", "cup", "strength"]


def _preferences(rng: Random, fewest: int = 0) -> Values:
    return {key: rng.randint(1, 99) for key in rng.sample(_TASTES, rng.randint(fewest, 3))}


def _withdrawal(rng: Random) -> Case:
    update = _preferences(rng) | dict.fromkeys(rng.sample(_TASTES, 2))
    return {"current": _preferences(rng, 2), "update": update}


@merge_preferences.criterion(
    "merges, and the update wins",
    examples=[
        {"current": {}, "update": {"leaf": "green"}},
        {"current": {"leaf": "green"}, "update": {}},
        {"current": {"leaf": "green"}, "update": {"leaf": "black"}},
        {"current": {"cup": {"size": "large"}}, "update": {"cup": {"colour": "blue"}}},
    ],
    generate=lambda rng: {"current": _preferences(rng, 1), "update": _preferences(rng, 1)},
)
def _merges(answer: Answer, current: Values, update: Values) -> None:
    mistakes = {
        "The old value won. Where both have a key, take the update's.": update | current,
        "The earlier preferences were lost. Start from current.": dict(update),
    }
    why = "The result has the keys of both, with the update's value where they share one."
    merged = current | update
    expect(expect_type(answer(current, update), dict), merged, why, mistakes)


@merge_preferences.criterion(
    "removes a key for None, and for nothing else",
    examples=[
        {"current": {"milk": True}, "update": {"milk": None}},
        {"current": {"milk": True}, "update": {"sugars": None}},
        {"current": {"milk": True, "sugars": 0}, "update": {"milk": False, "note": ""}},
    ],
    generate=_withdrawal,
    points=2,
)
def _removes(answer: Answer, current: Values, update: Values) -> None:
    merged = expect_type(answer(dict(current), dict(update)), dict)
    for key, value in (current | update).items():
        if value is None and key in merged:
            why = "None means that the key must go. It is neither stored nor skipped."
        elif value is not None and key not in merged and not value:
            why = '0, False and "" are real preferences. Test for None with "is None".'
        elif value is not None and (key not in merged or merged[key] != value):
            why = "A key that the update does not remove must keep its newest value."
        else:
            continue
        expected = f"no {key!r}" if value is None else f"{key!r}: {value!r}"
        raise Wrong(why, expected=expected, got=describe(merged))


@merge_preferences.criterion(
    "leaves both arguments unchanged",
    examples=[{"current": {"milk": True}, "update": {"milk": None, "leaf": "green"}}],
    generate=_withdrawal,
    guard=True,
)
def _merges_purely(answer: Answer, current: Values, update: Values) -> None:
    expect_pure(answer, current, update)


recent_products = Exercise(
    "recent_products",
    hints=[
        "Define a function of `current` and `update` inside `recent_products`, and return that "
        "function without calling it. It can read `limit`.",
        "Take the update's products one at a time. For each, build a list without it, and put it "
        "on the end. Cut with `[-limit:]` last of all.",
    ],
)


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
    ],
    generate=_all_different,
)
def _newest(answer: Answer, limit: int, current: list[str], update: list[str]) -> None:
    both = current + update
    mistakes = {
        "The list is longer than the limit.": both,
        "This keeps the oldest products. The newest are at the end.": both[:limit],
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
    ],
    generate=_with_repeats,
    points=2,
)
def _repeats(answer: Answer, limit: int, current: list[str], update: list[str]) -> None:
    both = current + update
    latest = [name for at, name in enumerate(both) if name not in both[at + 1 :]]
    kept = expect_type(_reducer(answer, limit)(current, update), list)
    if len(set(kept)) < len(kept):
        why = "A product stands twice. Each stands once, even if one update names it twice."
    elif len(kept) < len(latest[-limit:]):
        why = "There was room for more. Drop the repeats first, and cut to the limit afterwards."
    else:
        why = "A product stands at its latest mention, so asking again moves it to the end."
    expect(kept, latest[-limit:], why)


@recent_products.criterion(
    "is a pure reducer that LangGraph accepts",
    examples=[{"limit": 3, "current": ["mug"], "update": ["oolong"]}],
    generate=_with_repeats,
    count=3,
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


build_till = Exercise(
    "build_till",
    hints=[
        "Go key by key. Which reducer does LangGraph find for it, and what does that reducer do "
        "with the value that the node returns?",
        "On a list, `+=` works in place, and `scan` has a conditional edge. And only the last "
        "item in `Annotated` counts.",
        "`scan` should return just the price as `total`, and `redeem` needs `Overwrite([])`.",
    ],
    errors={
        "^InvalidUpdateError: At key 'notes'": "Two nodes write notes in one step, and LangGraph "
        "finds no reducer for it. Where in Annotated does it look?"
    },
)


def _sale(rng: Random) -> Case:
    basket = rng.sample(list(PRODUCTS), rng.randint(1, 2))
    sale = {
        "product": rng.choice(list(PRODUCTS)),
        "basket": basket,
        "total": sum(PRODUCTS[name]["price"] for name in basket),
        "coupons": rng.sample(range(1, 9), rng.randint(1, 2)),
    }
    return {"sale": sale}


_SECOND_MUG = [{"sale": {"product": "mug", "basket": ["mug"], "total": 14, "coupons": []}}]


def _rung_up(answer: Answer, sale: Values) -> Values:
    return expect_graph(answer()).invoke(deepcopy(sale), {"recursion_limit": 20})


@build_till.criterion("keeps both notes", generate=_sale, count=2)
def _notes(answer: Answer, sale: Values) -> None:
    notes = [f"{PRODUCTS[sale['product']]['stock']} in stock", f"Scanned {sale['product']}"]
    kept = sorted(_rung_up(answer, sale).get("notes", []))
    expect(kept, notes, "The notes are the line from count_stock and the line from scan.")


@build_till.criterion("adds the product once", examples=_SECOND_MUG, generate=_sale, count=2)
def _basket(answer: Answer, sale: Values) -> None:
    basket = [*sale["basket"], sale["product"]]
    twice = "A reducer runs twice before a router, so one that works in place adds twice."
    why = "The basket keeps what it had, and gains the product at the end."
    expect(_rung_up(answer, sale).get("basket"), basket, why, {twice: [*basket, sale["product"]]})


@build_till.criterion("adds the price to the total", generate=_sale, count=2)
def _total(answer: Answer, sale: Values) -> None:
    total = sale["total"] + PRODUCTS[sale["product"]]["price"]
    twice = "The old total was counted by the node and again by the reducer."
    why = "The total grows by the product's price."
    expect(_rung_up(answer, sale).get("total"), total, why, {twice: total + sale["total"]})


@build_till.criterion("uses up the coupons", generate=_sale, count=2)
def _coupons(answer: Answer, sale: Values) -> None:
    result = _rung_up(answer, sale)
    expect(result.get("discount"), sum(sale["coupons"]), "The discount is the sum of the coupons.")
    kept = {"The coupons are still there. An empty list adds nothing.": sale["coupons"]}
    expect(result.get("coupons"), [], "Once redeemed, coupons is an empty list.", kept)


build_front_desk = Exercise(
    "build_front_desk",
    hints=[
        "All five keys need a reducer, since two readers may write any of them in one step. "
        "`text` and `queue` are plain keys.",
        "Loop over `readers.items()`. Each reader gets an edge from `START`, and an edge to one "
        "closing node of your own.",
        "`lambda current, update: update` takes the last value, `operator.or_` keeps a flag up, "
        "and `list(dict.fromkeys(names))` drops repeats. The closing node returns a "
        "`turn_count` of 1.",
    ],
    errors={
        "^InvalidUpdateError: At key 'preferred_category'": "Even a key where the last value "
        "wins needs a reducer, once two readers write it in one step.",
        "no signature found": "LangGraph cannot inspect the built-in max. Wrap it in a function.",
        "^KeyError: 'needs_human'": "Nobody has written needs_human, and its type gives it no "
        "empty value to start from.",
    },
)

_READERS = ["ask_history", "hear_mood", "spot_products"]


def _desk_result(answer: Answer, carried: Values, updates: list[Values]) -> Values:
    """One turn, in which each reader returns one of `updates`."""
    runs, seen = [], []

    def reader(update: Values) -> Answer:
        def read(state: Values) -> Values:
            why = "The readers cannot see the message. Put text in the schema."
            expect(state.get("text"), "Hello", why)
            metadata = get_config()["metadata"]
            runs.append((metadata["langgraph_node"], metadata["langgraph_step"]))
            seen.append((state, deepcopy(state)))
            return deepcopy(update)

        return read

    readers = {name: reader(update) for name, update in zip(_READERS, updates, strict=False)}
    graph = expect_graph(answer(dict(readers)))
    result = graph.invoke({"text": "Hello", **deepcopy(carried)}, {"recursion_limit": 20})
    why = "Each reader runs once, as a node with the reader's own name."
    expect(sorted(name for name, _ in runs), list(readers), why)
    if len({step for _, step in runs}) > 1:
        raise Wrong("The readers ran one after another. Give each its own edge from START.")
    state, as_it_was = seen[0]
    expect(state, as_it_was, "A reducer changed a list that a reader was given. Build a new one.")
    return result


def _writes(key: str, carried: Any, *written: Any) -> Case:
    return {"carried": {key: carried}, "updates": [{key: value} for value in written]}


@build_front_desk.criterion(
    "takes the last category",
    examples=[_writes("preferred_category", "teaware", "tea")],
    generate=lambda rng: _writes("preferred_category", *rng.sample(["tea", "teaware", "gifts"], 3)),
    count=2,
)
def _category(answer: Answer, carried: Values, updates: list[Values]) -> None:
    category = _desk_result(answer, carried, updates).get("preferred_category")
    why = "preferred_category holds the value that was applied last."
    expect(category, updates[-1]["preferred_category"], why)


@build_front_desk.criterion(
    "lists each product once",
    examples=[
        _writes("products_asked", ["oolong", "mug"], ["oolong"]),
        _writes("products_asked", [], ["mug", "mug"]),
        # The longest case is tried last, when a fault can only be in the first write.
        {"carried": {}, "updates": [{"products_asked": 2 * list(PRODUCTS)}]},
    ],
    generate=lambda rng: _writes("products_asked", *(rng.sample(list(PRODUCTS), 2) for _ in "abc")),
    count=2,
)
def _products(answer: Answer, carried: Values, updates: list[Values]) -> None:
    names = [name for values in [carried, *updates] for name in values.get("products_asked", [])]
    why = "products_asked holds every product once, in order of first mention."
    if not carried:
        why = "The first write kept its repeats. With a type such as list | None it is not reduced."
    listed = _desk_result(answer, carried, updates).get("products_asked")
    expect(listed, sorted(set(names), key=names.index), why)


@build_front_desk.criterion(
    "keeps the latest time",
    examples=[_writes("last_active", 900, 800), _writes("last_active", 700, 900, 800)],
    generate=lambda rng: _writes("last_active", *rng.sample(range(100, 999), 4)),
    count=1,
)
def _last_active(answer: Answer, carried: Values, updates: list[Values]) -> None:
    latest = max(values["last_active"] for values in [carried, *updates])
    why = "last_active holds the greatest time, in whatever order the times arrive."
    expect(_desk_result(answer, carried, updates).get("last_active"), latest, why)


@build_front_desk.criterion(
    "counts the turn once",
    examples=[{"carried": {}, "updates": [{}, {}]}, _writes("turn_count", 3, 1, 1)],
    generate=lambda rng: {"carried": {"turn_count": rng.randint(2, 9)}, "updates": [{}]},
    count=1,
)
def _turns(answer: Answer, carried: Values, updates: list[Values]) -> None:
    before = sum(values.get("turn_count", 0) for values in [carried, *updates])
    twice = {"The reducer does the adding, so the node returns just 1.": 2 * before + 1}
    why = "turn_count is the sum of its updates, and the graph itself adds 1 a run."
    expect(_desk_result(answer, carried, updates).get("turn_count"), before + 1, why, twice)


@build_front_desk.criterion(
    "hands over once anyone asks for a human",
    examples=[
        {"carried": {}, "updates": [{}]},
        _writes("needs_human", False, False),
        _writes("needs_human", False, True),
        _writes("needs_human", True, False),
        _writes("needs_human", False, True, True, False),
    ],
    points=2,
)
def _hand_off(answer: Answer, carried: Values, updates: list[Values]) -> None:
    result = _desk_result(answer, carried, updates)
    if "queue" not in result:
        why = "The result has no queue. A node must return it, and the schema must list it."
        raise Wrong(why, got=describe(result))
    if any(values.get("needs_human") for values in [carried, *updates]):
        why = "Once needs_human is True it stays True, whatever is written after."
        expect(result.get("needs_human"), True, why)
        why = 'The flag is up, so queue is "human". Decide in a step after the readers.'
        expect(result.get("queue"), "human", why)
    else:
        expect(result.get("queue"), "agent", 'Nobody asked for a human, so queue is "agent".')
