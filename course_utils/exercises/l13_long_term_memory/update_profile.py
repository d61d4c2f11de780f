from copy import deepcopy
from random import Random
from typing import Any

from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from course_utils.checking import Answer, Case, Exercise, Wrong, expect, expect_type
from course_utils.checking.kit.faults import outages
from course_utils.exercises.l13_long_term_memory._shared import may_raise

update_profile = Exercise(
    "update_profile",
    hints=[
        "Read with `store.get`, which may give `None`. Build the merged dictionary, and `put` it.",
        "`found.model_dump(exclude_none=True)` leaves out what was not mentioned, but its "
        "`allergies` would still replace the old list. Work that key out separately.",
        "`list(dict.fromkeys(old + new))` drops repeats and keeps the order.",
    ],
    errors={
        "'NoneType' object has no attribute 'value'": "A new customer has no item yet, so get "
        "returns None.",
        "'Item'": "get returns an item. Your dictionary is its value.",
        "^KeyError": "A saved profile may lack any key. Read it with get().",
    },
)


class _Profile(BaseModel):
    name: str | None = None
    city: str | None = None
    allergies: list[str] = []


class _CopyingStore(InMemoryStore):
    """Like a store in a database, it does not notice a change to a value that it handed out."""

    fails_to = ""
    outage = Exception()

    def batch(self, ops: Any) -> Any:
        ops = list(ops)
        if ops and self.fails_to == ("write" if isinstance(ops[0], PutOp) else "read"):
            raise self.outage
        return deepcopy(super().batch(ops))


def _store_with(user_id: str, saved: Any) -> _CopyingStore:
    store = _CopyingStore()
    notes = ("customers", user_id, "notes")
    store.batch(PutOp(notes, str(number), {"text": "Loves oolong."}) for number in range(10))
    store.put(("customers", "someone-else"), "profile", {"city": "Hull"})
    if saved is not None:
        store.put(("customers", user_id), "profile", deepcopy(saved))
    return store


def _merged(answer: Answer, user_id: str, saved: Any, found: dict[str, Any]) -> dict[str, Any]:
    store = _store_with(user_id, saved)
    # A model often writes out the fields that it has nothing for.
    answer(store, user_id, _Profile(**_Profile().model_dump() | found))
    item = store.get(("customers", user_id), "profile")
    if item is None:
        raise Wrong('Nothing is saved under "profile" in this customer\'s namespace.')
    # An empty field says the same as an absent one.
    profile = expect_type(item.value, dict)
    if "text" in profile or profile.get("city") == "Hull":
        raise Wrong("Another item was taken for the profile. Read it with get, not with search.")
    return {
        key: value for key, value in profile.items() if value or key not in _Profile.model_fields
    }


_NAMES, _CITIES = ["Maya", "Omar", "Lena", "Ivo"], ["Leeds", "York", "Bath", "Ely"]
_FOODS = ["nuts", "milk", "honey", "soy", "gluten"]


def _newcomer(rng: Random) -> Case:
    found = {"name": rng.choice(_NAMES), "allergies": [rng.choice(_FOODS)]}
    return {"user_id": f"User-{rng.randint(10, 99)}", "found": found}


@update_profile.criterion("starts a profile for a new customer", generate=_newcomer, count=3)
def _starts(answer: Answer, user_id: str, found: dict[str, Any]) -> None:
    expect(_merged(answer, user_id, None, found), found, "A first profile holds what was found.")


def _news(rng: Random) -> Case:
    names, cities = rng.sample(_NAMES, 2), rng.sample(_CITIES, 2)
    found = rng.choice([{"name": names[1]}, {"city": cities[1]}])
    return {"saved": {"name": names[0], "city": cities[0]}, "found": found}


@update_profile.criterion(
    "replaces what was mentioned, and keeps the rest",
    examples=[
        {"saved": {"name": "Maya", "city": "Ely"}, "found": {"city": "York"}},
        {"saved": {"name": "Maya", "loyalty_points": 120}, "found": {"name": "May"}},
        {"saved": {"name": "Maya", "newsletter": False}, "found": {"allergies": ["soy"]}},
        {"saved": {"name": "Maya", "allergies": ["nuts"]}, "found": {}},
        {"saved": {"phone": None, "tags": []}, "found": {"name": "McKay", "city": "Ross-on-Wye"}},
    ],
    generate=_news,
    count=6,
)
def _replaces(answer: Answer, saved: dict[str, Any], found: dict[str, Any]) -> None:
    merged = _merged(answer, "u1", saved, found)
    if merged == saved:
        why = "The profile did not change. New values win, and only put saves them."
    elif (saved.keys() - merged.keys()) & _Profile.model_fields.keys():
        why = "Something that was not mentioned this time has been wiped."
    else:
        why = "Only the fields that were found may change. Any other key stays, whatever it holds."
    expect(merged, saved | found, why)
    if "phone" in saved:
        _lets_errors_through(answer, saved, found)


def _lets_errors_through(answer: Answer, saved: dict[str, Any], found: dict[str, Any]) -> None:
    store = _store_with("u1", saved)
    for action, why in [
        ("read", "A read failed, and that was taken for a new customer. Let the error through."),
        ("write", "The write failed, and the caller was not told. Let the error through."),
    ]:
        for outage in outages():
            store.fails_to, store.outage = action, outage
            with may_raise(outage):
                answer(store, "u1", _Profile(**found))
                raise Wrong(why, store=f"raises {outage!r}")


@update_profile.criterion(
    "adds allergies, in order and without repeats",
    examples=[
        {"old": ["nuts"], "new": []},
        {"old": ["soy"], "new": ["nuts", "milk", "nuts"]},
        {"old": ["nuts", "milk"], "new": ["nuts"]},
        {"old": ["Brazil nuts"], "new": ["nuts", "Earl Grey"]},
        {"old": [f"E{n}" for n in range(120, 100, -1)], "new": [f"E{n}" for n in range(115, 135)]},
    ],
    generate=lambda rng: {"old": rng.sample(_FOODS, 3), "new": rng.sample(_FOODS, 3)},
    count=6,
)
def _adds(answer: Answer, old: list[str], new: list[str]) -> None:
    merged = _merged(answer, "maya", {"allergies": [*old]}, {"allergies": new})
    got, both = list(merged.get("allergies", [])), old + new
    mistakes = {
        "The new list replaced the old one, and an allergy was forgotten.": new,
        "An allergy is listed twice.": both,
        "The saved list did not change. Add the new allergies, and put the result.": old,
    }
    why = "The old allergies come first, and then the new ones, each in its order."
    expect(got, sorted(set(both), key=both.index), why, mistakes)
