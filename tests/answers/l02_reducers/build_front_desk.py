import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

from tests.catalogue import right, wrong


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


@right("build_front_desk")
def with_an_async_last_node(readers):
    async def close(state):
        return tally(state)

    return desk(readers, close)


@wrong("build_front_desk", "remembers nothing")
def remembers_products_in_the_reducer(readers):
    seen = set()

    def add_new(current, update):
        new = [name for name in dict.fromkeys(update) if name not in seen]
        seen.update(new)
        return current + new

    return desk(readers, products_asked=Annotated[list, add_new])


@wrong("build_front_desk", "another reader's function")
def binds_the_reader_late(readers):
    return desk({name: lambda state: readers[name](state) for name in readers})  # noqa: B023


@wrong("build_front_desk", "gives a number")
def adds_the_flags(readers):
    return desk(readers, needs_human=Annotated[bool, operator.add])


@wrong("build_front_desk", "order of first mention")
def sorts_the_products(readers):
    return desk(readers, products_asked=Annotated[list, lambda a, b: sorted({*a, *b})])


@wrong("build_front_desk", "even an empty string")
def cannot_clear_the_category(readers):
    return desk(readers, preferred_category=Annotated[str, lambda old, new: new or old])


@wrong("build_front_desk", "sum of its updates")
def counts_the_writes(readers):
    return desk(readers, turn_count=Annotated[int, lambda old, new: old + 1 if old else new])


@wrong("build_front_desk", "a step after the readers")
def keeps_the_last_queue(readers):
    return desk(readers, close=lambda s: tally(s) | ({"queue": s["queue"]} if "queue" in s else {}))
