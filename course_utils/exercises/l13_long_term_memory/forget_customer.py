from collections import Counter
from random import Random
from typing import Any

from langgraph.store.memory import InMemoryStore

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect

forget_customer = Exercise(
    "forget_customer",
    hints=[
        "`store.search` lists what is under a namespace, but only ten items at a time. Each item "
        "knows its own `namespace` and `key`.",
        "No `limit` is large enough for everyone. Search, delete what you found, and repeat until "
        "a search comes back empty.",
    ],
)


_OWN_NAMESPACE = "Items are left. Delete each from its own namespace, which may be a deeper one."


class _ImpatientStore(InMemoryStore):
    """Stops a loop that deletes from the wrong place, and so would find the item for ever."""

    def __init__(self) -> None:
        super().__init__()
        self.attempts: Counter[Any] = Counter()

    def delete(self, namespace: tuple[str, ...], key: str) -> None:
        self.attempts[tuple(namespace), key] += 1
        if self.attempts[tuple(namespace), key] > 200:
            raise Wrong(_OWN_NAMESPACE, deleting=describe((namespace, key)))
        super().delete(namespace, key)


def _forgets(answer: Answer, user_id: str, items: dict[str, int]) -> None:
    store = _ImpatientStore()
    places = [(tuple(path.split("/")), f"k{n}") for path in items for n in range(items[path])]
    for namespace, key in places:
        store.put(namespace, key, {"text": "A fact."})
    returned = answer(store, user_id)
    theirs = [place for place in places if place[0][:2] == ("customers", user_id)]
    if gone := [place for place in sorted({*places} - {*theirs}) if not store.get(*place)]:
        raise Wrong("An item that is not this customer's was deleted.", deleted=describe(gone[0]))
    if left := [place for place in theirs if store.get(*place)]:
        why = _OWN_NAMESPACE
        if len(theirs) > 10 and len(left) < len(theirs) - 1:
            why = "One search does not find everything. Search again until nothing comes back."
        raise Wrong(why, left=f"{len(left)} of {len(theirs)}, such as {describe(left[0])}")
    expect(returned, len(theirs), "Return the number of items that were deleted.")


def _on_file(rng: Random, least: int, most: int) -> Case:
    user_id = f"u{rng.randint(10, 99)}"
    items = {f"customers/{user_id}": 1, f"customers/{user_id}/notes": rng.randint(least, most)}
    return {"user_id": user_id, "items": items}


forget_customer.criterion(
    "deletes the profile and everything below it",
    examples=[
        {"user_id": "maya", "items": {}},
        {"user_id": "maya", "items": {"customers/maya/orders/2030": 2}},
    ],
    generate=lambda rng: _on_file(rng, 1, 8),
    count=3,
)(_forgets)
forget_customer.criterion(
    "deletes more than one search returns", generate=lambda rng: _on_file(rng, 1003, 1030), count=1
)(_forgets)
forget_customer.criterion(
    "leaves everyone else alone",
    examples=[
        {"user_id": "maya", "items": {"customers/maya": 1, other: 1}}
        for other in ("customers/omar", "customers/maya2", "staff/maya", "customers/omar/maya")
    ],
)(_forgets)
