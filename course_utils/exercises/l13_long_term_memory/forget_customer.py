from collections import Counter
from random import Random
from typing import Any

from langgraph.store.base import ListNamespacesOp, SearchOp
from langgraph.store.memory import InMemoryStore

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.faults import MORE_THAN_A_PAGE, outages
from course_utils.exercises.l13_long_term_memory._shared import may_raise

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


class _WatchedStore(InMemoryStore):
    """Notes the limits that it is given, and stops a loop that deletes from the wrong place."""

    def __init__(self, outage: Exception | None) -> None:
        super().__init__()
        self.outage = outage
        self.read_outage: Exception | None = None
        self.attempts: Counter[Any] = Counter()
        self.most_items = self.most_namespaces = 0
        self.saw_others = self.skipped = False

    def batch(self, ops: Any) -> Any:
        for op in (ops := list(ops)):
            if self.read_outage and isinstance(op, SearchOp | ListNamespacesOp):
                raise self.read_outage
            if isinstance(op, SearchOp):
                self.most_items = max(self.most_items, op.limit)
                self.saw_others |= len(op.namespace_prefix) < 2
                self.skipped |= bool(op.offset and self.attempts)
            elif isinstance(op, ListNamespacesOp):
                self.most_namespaces = max(self.most_namespaces, op.limit)
        return super().batch(ops)

    def delete(self, namespace: tuple[str, ...], key: str) -> None:
        outage, self.outage = self.outage, None
        if outage:
            raise outage
        self.attempts[tuple(namespace), key] += 1
        if self.attempts[tuple(namespace), key] > 200:
            raise Wrong(_OWN_NAMESPACE, deleting=describe((namespace, key)))
        super().delete(namespace, key)


def _forgets(
    answer: Answer, user_id: str, items: dict[str, int], outage: Exception | None = None
) -> _WatchedStore:
    store = _WatchedStore(outage)
    places = [(tuple(path.split("/")), f"k{n}") for path in items for n in range(items[path])]
    for namespace, key in places:
        store.put(namespace, key, {} if key == "k1" else {"text": "A fact."})
    returned = answer(store, user_id)
    theirs = [place for place in places if place[0][:2] == ("customers", user_id)]
    if gone := [place for place in sorted({*places} - {*theirs}) if not store.get(*place)]:
        raise Wrong("An item that is not this customer's was deleted.", deleted=describe(gone[0]))
    if left := [place for place in theirs if store.get(*place)]:
        why = _OWN_NAMESPACE
        if outage:
            why = "One delete failed, yet the answer returned as if all were gone. Let it raise."
        elif store.saw_others and len(places) - len(theirs) >= store.most_items:
            why = "Other customers' items filled the search. Put this customer's id in its prefix."
        elif store.skipped and len(left) < len(theirs) - 1:
            why = "After a delete the other items move up, so an offset skips some. Leave it out."
        elif 0 < store.most_namespaces < len(items):
            why = "list_namespaces has a limit too, of 100 by default. Repeat a search instead."
        elif 0 < store.most_items < len(theirs) and len(left) < len(theirs) - 1:
            why = "One search does not find everything. Search again until nothing comes back."
        raise Wrong(why, left=f"{len(left)} of {len(theirs)}, such as {describe(left[0])}")
    if InMemoryStore.batch(store, [SearchOp(("customers", user_id))])[0]:
        raise Wrong("A new item was saved under the customer. Leave nothing there.")
    expect(returned, len(theirs), "Return the number of items that were deleted.")
    return store


def _on_file(rng: Random) -> Case:
    user_id = f"User-{rng.randint(10, 99)}"
    items = {f"customers/{user_id}": 1, f"customers/{user_id}/notes": rng.randint(1, 8)}
    return {"user_id": user_id, "items": items}


forget_customer.criterion(
    "deletes the profile and everything below it",
    examples=[
        {"user_id": "maya", "items": {}},
        {"user_id": "maya", "items": {"customers/maya/orders/2030/may/17": 2}},
    ],
    generate=_on_file,
    count=3,
)(_forgets)


@forget_customer.criterion("deletes more than one search returns")
def _beyond_any_limit(answer: Answer) -> None:
    def erased(items: int, namespaces: int) -> _WatchedStore:
        orders = {f"customers/maya/orders/{number}": 1 for number in range(namespaces)}
        return _forgets(answer, "maya", {"customers/maya/notes": items} | orders)

    store = erased(MORE_THAN_A_PAGE, 0)
    erased(1, MORE_THAN_A_PAGE)
    # A limit of the answer's own is passed too, unless that would take too long.
    if MORE_THAN_A_PAGE <= store.most_items <= 10_000:
        erased(store.most_items + 2, 0)
    if MORE_THAN_A_PAGE <= store.most_namespaces <= 1000:
        erased(1, store.most_namespaces)
    for outage in outages():
        with may_raise(outage):
            _forgets(answer, "maya", {"customers/maya": 2}, outage)
        store.read_outage = outage
        with may_raise(outage):
            answer(store, "maya")
            raise Wrong("The search failed, and that was taken for nothing left. Let it raise.")


forget_customer.criterion(
    "leaves everyone else alone",
    examples=[
        {"user_id": "maya", "items": {"customers/maya": 1, other: 1}}
        for other in ("customers/omar", "customers/maya2", "staff/maya", "customers/omar/maya")
    ]
    + [{"user_id": "maya", "items": {"customers/lena": MORE_THAN_A_PAGE, "customers/maya": 1}}],
)(_forgets)
