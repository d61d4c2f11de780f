from random import Random

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.purity import expect_pure
from course_utils.exercises.l02_reducers._shared import Values

merge_preferences = Exercise(
    "merge_preferences",
    hints=[
        "Make a new dictionary from the two, and then deal with the keys whose value is `None`.",
        "`current | update` is a new dictionary in which the update wins. Keep its items whose "
        "value `is not None`; a plain `if value` would lose 0 and `False` too.",
    ],
    errors={
        "^KeyError": "A key may be in only one of the two dicts. The update may even remove one "
        "that is not there, and that is not an error.",
        r"for \+: 'dict' and 'dict'": "Dictionaries cannot be added. | merges them.",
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
        {"current": {"avoid": ["nuts"]}, "update": {"avoid": ["milk"]}},
        {"current": {"tea": "Sencha"}, "update": {"Tea": " Oolong ", "iced tea": "None"}},
        {"current": {"cup": {"lid": None}}, "update": {"pot": {"lid": None}, "avoid": [None]}},
        {"current": {f"gift {n}": n + 1 for n in range(30)}, "update": {"gift 9": -1}},
    ],
    generate=lambda rng: {"current": _preferences(rng, 1), "update": _preferences(rng, 1)},
    count=6,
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
        {"current": {}, "update": {"sugars": None}},
        {"current": {"milk": True, "sugars": 0}, "update": {"milk": False, "note": ""}},
        {"current": {"avoid": []}, "update": {"milk": None, "gifts": [], "cup": {}}},
        {"current": {"sugars": 0, "iced": False}, "update": {"sugars": None, "iced": None}},
        {"current": {"tea": 1, "teapot": 2, "sugars": 2}, "update": {"tea": None, "sugars": 0}},
    ],
    generate=_withdrawal,
    count=8,
    points=2,
)
def _removes(answer: Answer, current: Values, update: Values) -> None:
    merged = expect_type(answer(dict(current), dict(update)), dict)
    for key, value in (current | update).items():
        if value is None and key in merged:
            why = "None means that the key must go. It is neither stored nor skipped."
        elif value is not None and not value and merged.get(key) != value:
            why = '0, False and "" are real preferences. Test for None with "is None".'
        elif value is not None and (key not in merged or merged[key] != value):
            why = "A key that the update does not remove must keep its newest value."
        else:
            continue
        expected = f"no {key!r}" if value is None else f"{key!r}: {value!r}"
        raise Wrong(why, expected=expected, got=describe(merged))


@merge_preferences.criterion(
    "leaves both arguments unchanged",
    examples=[
        {"current": {"milk": True}, "update": {"milk": None, "leaf": "green"}},
        {"current": {}, "update": {"milk": None, "leaf": "green"}},
        {"current": {"avoid": ["nuts"], "cup": {"a": 1}}, "update": {"avoid": [], "cup": {"b": 2}}},
    ],
    generate=_withdrawal,
    count=4,
    guard=True,
)
def _merges_purely(answer: Answer, current: Values, update: Values) -> None:
    expect_pure(answer, current, update)
