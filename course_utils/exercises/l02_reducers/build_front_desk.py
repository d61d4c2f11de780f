from copy import deepcopy
from typing import Any

from langgraph.config import get_config

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_graph
from course_utils.checking.kit.graphs import run
from course_utils.exercises.l02_reducers._shared import Values
from course_utils.shop import PRODUCTS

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

_READERS = ["ask_history", "hear_mood", "note_time", "read_tone", "spot_products", "weigh_up"]
_BLENDS = [f"Blend {number}" for number in range(20)]


def _desk_result(answer: Answer, carried: Values, updates: list[Values]) -> Values:
    """One turn, in which each reader returns one of `updates`."""
    runs, seen = [], []

    def reader(name: str, update: Values) -> Answer:
        def read(state: Values) -> Values:
            why = "The readers cannot see the message. Put text in the schema."
            expect(state.get("text"), "Hello", why)
            metadata = get_config()["metadata"]
            why = "A node ran another reader's function. Give add_node the reader itself."
            if metadata["langgraph_node"] in _READERS:
                expect(name, metadata["langgraph_node"], why)
            runs.append((metadata["langgraph_node"], metadata["langgraph_step"]))
            seen.append((state, deepcopy(state)))
            return deepcopy(update)

        return read

    readers = {name: reader(name, update) for name, update in zip(_READERS, updates, strict=False)}
    graph, inputs = expect_graph(answer(dict(readers))), {"text": "Hello", **carried}
    result = run(graph, deepcopy(inputs))
    why = "Each reader runs once, as a node with the reader's own name."
    expect(sorted(name for name, _ in runs), list(readers), why)
    if len({step for _, step in runs}) > 1:
        raise Wrong("The readers ran one after another. Give each its own edge from START.")
    state, as_it_was = seen[0]
    expect(state, as_it_was, "A reducer changed a list that a reader was given. Build a new one.")
    why = "The readers saw another turn_count than the input's. Count the turn once they have run."
    expect(state.get("turn_count") or 0, carried.get("turn_count", 0), why)
    expect(result.get("text"), "Hello", "The result holds the whole state, text included.")
    if carried.get("products_asked") and len(updates) > 1:
        why = "The same input gave another result. A pure reducer remembers nothing between calls."
        expect(run(graph, deepcopy(inputs))["products_asked"], result["products_asked"], why)
    return result


def _writes(key: str, carried: Any, *written: Any) -> Case:
    return {"carried": {key: carried}, "updates": [{key: value} for value in written]}


@build_front_desk.criterion(
    "takes the last category",
    examples=[_writes("preferred_category", "teaware", "")]
    + [{"carried": {"preferred_category": "Green Tea"}, "updates": [{}]}]
    + [_writes("preferred_category", "teaware", "gifts", "tea", "Tea Sets")],
)
def _category(answer: Answer, carried: Values, updates: list[Values]) -> None:
    category = _desk_result(answer, carried, updates).get("preferred_category")
    why = "preferred_category holds the value that was applied last, even an empty string."
    expect(category, (carried | updates[-1])["preferred_category"], why)


@build_front_desk.criterion(
    "lists each product once",
    examples=[
        _writes("products_asked", ["oolong", "mug"], ["oolong"]),
        _writes("products_asked", [], ["mug", "mug"]),
        _writes("products_asked", ["teapot"], ["tea"], [], ["mug", "teapot", "mug"]),
        # The longest case is tried last, when a fault can only be in the first write.
        {"carried": {}, "updates": [{"products_asked": 2 * [*PRODUCTS, *_BLENDS]}]},
    ],
)
def _products(answer: Answer, carried: Values, updates: list[Values]) -> None:
    names = [name for values in [carried, *updates] for name in values.get("products_asked", [])]
    why = "products_asked holds every product once, in order of first mention."
    unreduced = "The first write kept its repeats. A type such as list | None skips the reducer."
    listed = _desk_result(answer, carried, updates).get("products_asked")
    expect(listed, sorted(set(names), key=names.index), why, {} if carried else {unreduced: names})


@build_front_desk.criterion(
    "keeps the latest time",
    examples=[
        _writes("last_active", 900, 800),
    ],
    generate=lambda rng: _writes("last_active", 700, 900, rng.randint(1000, 1999), 800),
    count=1,
)
def _last_active(answer: Answer, carried: Values, updates: list[Values]) -> None:
    latest = max(values["last_active"] for values in [carried, *updates])
    why = "last_active holds the greatest time, in whatever order the times arrive."
    expect(_desk_result(answer, carried, updates).get("last_active"), latest, why)


@build_front_desk.criterion(
    "counts the turn once",
    examples=[{"carried": {}, "updates": [{}, {}]}, _writes("turn_count", 30, 1, 1, 5, 0, -2, 70)],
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
        _writes("needs_human", False, False) | {"carried": {"turn_count": 50}},
        {"carried": {"needs_human": False, "queue": "agent"}, "updates": [{"needs_human": True}]},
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
        added = {"Adding two flags gives a number. Join them with or.": 2}
        expect(result.get("needs_human"), True, why, added)
        why = 'The flag is up, so queue is "human". Decide in a step after the readers.'
        expect(result.get("queue"), "human", why)
    else:
        expect(result.get("queue"), "agent", 'Nobody asked for a human, so queue is "agent".')
