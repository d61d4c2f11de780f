import operator
from functools import partial
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Overwrite

from course_utils.shop import PRODUCTS
from tests.catalogue import right, wrong


@right("merge_preferences")
def key_by_key(current, update):
    merged = dict(current)
    for key, value in update.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


@wrong("merge_preferences", "neither stored nor skipped")
def stores_none(current, update):
    return current | update


@wrong("merge_preferences", "neither stored nor skipped")
def skips_none(current, update):
    return current | {key: value for key, value in update.items() if value is not None}


@wrong("merge_preferences", "real preferences")
def drops_all_that_is_false(current, update):
    return {key: value for key, value in (current | update).items() if value}


@wrong("merge_preferences", "old value won")
def wrong_way_round(current, update):
    return key_by_key(update, current)


@wrong("merge_preferences", "not an error")
def deletes_a_missing_key(current, update):
    merged = dict(current)
    for key in [key for key in update if update[key] is None]:
        del merged[key]
    return key_by_key(merged, update)


@wrong("merge_preferences", "changed current in place")
def updates_in_place(current, update):
    current.update(update)
    return key_by_key(current, update)


def newest(current, update, limit=3):
    return list(dict.fromkeys(reversed(current + update)))[:limit][::-1]


@right("recent_products")
def with_partial(limit):
    return partial(newest, limit=limit)


@wrong("recent_products", "returns the reducer itself")
def returns_nothing(limit):
    partial(newest, limit=limit)


@wrong("recent_products", "stands twice")
def plain_window(limit):
    return lambda current, update: (current + update)[-limit:]


@wrong("recent_products", "moves it to the end")
def first_mention(limit):
    return lambda current, update: list(dict.fromkeys(current + update))[-limit:]


@wrong("recent_products", "Drop the repeats first")
def cuts_first(limit):
    return lambda current, update: newest([], (current + update)[-limit:], limit)


@wrong("recent_products", "keeps the oldest")
def cuts_the_wrong_end(limit):
    return lambda current, update: newest(current, update, None)[:limit]


@wrong("recent_products", "two positional parameters")
def limit_as_a_default(limit):
    return lambda current, update, limit=limit: newest(current, update, limit)


@wrong("recent_products", "outside the call")
def remembers_in_the_factory(limit):
    seen = []

    def remember(current, update):
        seen.extend(update)
        return newest(current, seen, limit) if len(seen) == len(update) else seen[:limit]

    return remember


@wrong("recent_products", "outside the call")
def one_list_for_every_call(limit):
    seen = []

    def remember(current, update):
        seen.extend(current + update)
        return newest([], seen, limit)

    return remember


def till(*, basket=operator.add, notes=operator.add, total=operator.add, cleared=Overwrite):
    keys = {
        "product": str,
        "basket": Annotated[list, basket],
        "total": Annotated[int, total],
        "coupons": Annotated[list, operator.add],
        "discount": int,
        "notes": Annotated[list, notes],
    }

    def scan(state):
        name = state["product"]
        price = state["total"] + PRODUCTS[name]["price"]
        return {"basket": [name], "total": price, "notes": [f"Scanned {name}"]}

    def count_stock(state):
        return {"notes": [f"{PRODUCTS[state['product']]['stock']} in stock"]}

    def redeem(state):
        return {"discount": sum(state["coupons"]), "coupons": cleared([])}

    builder = StateGraph(TypedDict("Till", keys))
    builder.add_node(scan).add_node(count_stock).add_node(redeem)
    builder.add_edge(START, "scan").add_edge(START, "count_stock")
    builder.add_conditional_edges("scan", lambda state: "redeem" if state["coupons"] else END)
    return builder.compile()


@right("build_till")
def total_without_a_reducer():
    return till(total="so far")


@wrong("build_till", "Where in Annotated")
def notes_still_plain():
    return till(total="so far", notes="for the receipt")


@wrong("build_till", "works in place adds twice")
def basket_still_in_place():
    return till(total="so far", basket=operator.iadd)


@wrong("build_till", "again by the reducer")
def total_still_added_twice():
    return till()


@wrong("build_till", "empty list adds nothing")
def coupons_still_there():
    return till(total="so far", cleared=list)


@wrong("build_till", "the line from count_stock")
def one_note_wins():
    return till(total="so far", notes=lambda current, update: update)


def tally(state):
    return {"turn_count": 1, "queue": "human" if state.get("needs_human") else "agent"}


def desk(readers, close=tally, **changed):
    keys = {
        "text": str,
        "preferred_category": Annotated[str | None, lambda _, update: update],
        "products_asked": Annotated[list, lambda a, b: sorted({*a, *b}, key=(a + b).index)],
        "turn_count": Annotated[int, operator.add],
        "last_active": Annotated[int | None, lambda a, b: a if a > b else b],
        "needs_human": Annotated[bool | None, lambda a, b: a or b],
        "queue": str,
    }
    builder = StateGraph(TypedDict("Desk", keys | changed)).add_node("close", close)
    for name in readers:
        builder.add_node(name, readers[name]).add_edge(START, name)
    return builder.add_edge(list(readers), "close").compile()


@right("build_front_desk")
def with_optional_keys(readers):
    return desk(readers)


@wrong("build_front_desk", "Even a key where the last value")
def plain_category(readers):
    return desk(readers, preferred_category=str)


@wrong("build_front_desk", "order of first mention")
def repeats_within_an_update(readers):
    products = Annotated[list, lambda a, b: a + [name for name in b if name not in a]]
    return desk(readers, products_asked=products)


@wrong("build_front_desk", "built-in max")
def bare_max(readers):
    return desk(readers, last_active=Annotated[int, max])


@wrong("build_front_desk", "greatest time")
def last_time_to_arrive(readers):
    return desk(readers, last_active=Annotated[int, lambda _, update: update])


@wrong("build_front_desk", "stays True")
def flag_goes_down(readers):
    return desk(readers, needs_human=Annotated[bool, lambda _, update: update])


@wrong("build_front_desk", "returns just 1")
def adds_to_the_count_itself(readers):
    return desk(readers, lambda state: tally(state) | {"turn_count": state["turn_count"] + 1})


@wrong("build_front_desk", "a step after the readers")
def closes_beside_the_readers(readers):
    return desk(readers | {"tally": tally}, close=lambda state: {})


@wrong("build_front_desk", "one after another")
def in_a_row(readers):
    builder = StateGraph(desk(readers).builder.state_schema)
    builder.add_sequence([*readers.items(), tally])
    return builder.add_edge(START, next(iter(readers))).compile()


@wrong("build_front_desk", "a reader was given")
def extends_in_place(readers):
    def add_new(current, update):
        current.extend(name for name in update if name not in current)
        return current

    return desk(readers, products_asked=Annotated[list, add_new])


@wrong("build_front_desk", "first write kept its repeats")
def optional_list(readers):
    products = Annotated[list | None, lambda a, b: list(dict.fromkeys(a + b))]
    return desk(readers, products_asked=products)


@wrong("build_front_desk", "has no queue")
def no_queue(readers):
    return desk(readers, close=lambda state: {"turn_count": 1})
