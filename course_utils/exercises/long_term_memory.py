"""Lesson 13: a transcript in Redis, and a customer's profile in the store."""

import json
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from random import Random
from typing import Any

import fakeredis
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, message_to_dict
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from course_utils.checking import Case, Exercise, Wrong, describe, expect, expect_type

Answer = Callable[..., Any]

record_turn = Exercise(
    "record_turn",
    hints=[
        "Ask four questions. Is a slice still right after a removal? Which end of the list is "
        "the newest? Does the key exist when `expire` is sent? Can a crash part the commands?",
        "A message is new if its id is not in `before`. The newest `cap` entries run from `-cap` "
        "to `-1`.",
        "Inside `with client.pipeline() as transaction:`, call `rpush`, `ltrim`, `expire` and "
        "`execute` on the transaction, in that order.",
    ],
    errors={
        "wrong number of arguments": "rpush needs at least one value. With nothing new, return.",
    },
)

_KEY = "transcript:maya"
_READS = {"LRANGE", "LLEN", "LINDEX", "EXISTS", "TTL", "PTTL", "TYPE", "PING"}


class _WatchedRedis(fakeredis.FakeRedis):
    """Notes how each write reached it: alone, in a plain batch or in a transaction."""

    writes: list[str]

    def execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] not in _READS:
            self.writes.append(f"{args[0].lower()} alone")
        return super().execute_command(*args, **options)

    def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Any:
        pipeline: Any = super().pipeline(transaction, shard_hint)
        execute = pipeline.execute

        def watched(*args: Any, **options: Any) -> Any:
            self.writes.append("a transaction" if transaction else "a batch, not a transaction")
            return execute(*args, **options)

        pipeline.execute = watched
        return pipeline


def _message(number: int, text: str = "Yes, thanks.") -> BaseMessage:
    return (HumanMessage if number % 2 else AIMessage)(text, id=f"m{number}")


class _Transcript:
    """What a call leaves in Redis. Messages are given by number, and all say the same."""

    def __init__(
        self,
        answer: Answer,
        stored: list[int],
        before: list[int],
        after: list[int],
        cap: int = 50,
        seconds: int = 600,
        edited: int | None = None,
    ) -> None:
        server = fakeredis.FakeServer()
        other: Any = fakeredis.FakeRedis(server=server, decode_responses=True)
        for number in stored:
            other.rpush(_KEY, json.dumps(message_to_dict(_message(number))))
        other.expire(_KEY, 100)
        client = _WatchedRedis(server=server, decode_responses=True)
        self.writes = client.writes = []
        now = [_message(n, "Edited.") if n == edited else _message(n) for n in after]
        answer(client, _KEY, [*map(_message, before)], now, cap, seconds)
        self.seconds_left = other.ttl(_KEY)
        try:
            ids = [json.loads(line)["data"]["id"] for line in other.lrange(_KEY, 0, -1)]
        except (ValueError, KeyError, TypeError):
            raise Wrong("Each entry must be one message, written by to_json.") from None
        self.numbers = [int(message_id[1:]) for message_id in ids]


def _run(before: list[int], after: list[int]) -> Case:
    """Message 99 is one that somebody else has recorded."""
    return {"in_redis": [*before, 99], "before": before, "after": after}


def _turn(rng: Random) -> Case:
    length, removed, added = rng.randint(3, 6), rng.randint(1, 3), rng.randint(1, 3)
    everything = list(range(1, length + added + 1))
    return _run(everything[:length], everything[removed:])


@record_turn.criterion(
    "appends the new messages, and nothing else",
    examples=[
        _run([], [1, 2]),
        _run([1, 2], [3, 4]),
        _run([1, 2], [2]),
        _run([1, 2], [1, 2, 3]) | {"edited": 2},
    ],
    generate=_turn,
    count=4,
)
def _appends(
    answer: Answer,
    in_redis: list[int],
    before: list[int],
    after: list[int],
    edited: int | None = None,
) -> None:
    new, sliced = [number for number in after if number not in before], after[len(before) :]
    transcript = _Transcript(answer, in_redis, before, after, edited=edited)
    if 99 not in transcript.numbers:
        raise Wrong("A line that someone else had added is gone. Append, and never rewrite.")
    mistakes = {
        "After a removal, a slice misses new messages. Compare ids.": in_redis + sliced,
        "Messages that were already recorded were appended again.": in_redis + after,
        "An edited message keeps its id, so it is not new.": [*in_redis, edited, *new],
    }
    why = "The list must end with the messages whose ids are not in before, in order."
    expect(transcript.numbers, in_redis + new, why, mistakes)
    if not new and transcript.seconds_left > 100:
        raise Wrong("With no new message nothing may change, not even the time to live.")


@record_turn.criterion(
    "keeps the newest cap entries",
    examples=[{"cap": 1}, {"cap": 6}],
    generate=lambda rng: {"cap": rng.randint(2, 5)},
    count=2,
)
def _caps(answer: Answer, cap: int) -> None:
    everything = [1, 2, 3, 4, 5, 6]
    kept = _Transcript(answer, everything[:4], everything[:4], everything, cap).numbers
    oldest = {"This keeps the oldest entries. The newest are at the end.": everything[:cap]}
    expect(kept, everything[-cap:], "Keep exactly cap entries. A range includes both ends.", oldest)


@record_turn.criterion(
    "sets the time to live on every turn",
    generate=lambda rng: {"seconds": rng.randint(2, 9) * 3600},
    count=1,
)
def _expires(answer: Answer, seconds: int) -> None:
    for earlier in ([], [1, 2]):
        left = _Transcript(answer, earlier, earlier, [*earlier, 3], seconds=seconds).seconds_left
        if left == -1:
            raise Wrong("The list will live for ever. expire works only once the key exists.")
        if not seconds - 60 < left <= seconds:
            raise Wrong(
                "Each turn must restart the clock at seconds.",
                expected=f"{seconds} seconds left",
                got=f"{left} seconds left" if left >= 0 else "no list",
            )


@record_turn.criterion("writes in one transaction")
def _atomic(answer: Answer) -> None:
    writes = _Transcript(answer, [1, 2], [1, 2], [1, 2, 3, 4], cap=3).writes
    why = "All the writes must go through one pipeline(), and be sent by its execute()."
    expect(writes, ["a transaction"], why, show=lambda sent: ", ".join(sent) or "no write")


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
        "'Item' object": "get returns an item. Your dictionary is its value.",
        "^KeyError": "A saved profile may lack any key. Read it with get().",
    },
)


class _Profile(BaseModel):
    name: str | None = None
    city: str | None = None
    allergies: list[str] = []


class _CopyingStore(InMemoryStore):
    """Like a store in a database, it does not notice a change to a value that it handed out."""

    def batch(self, ops: Any) -> Any:
        return deepcopy(super().batch(ops))


def _merged(answer: Answer, user_id: str, saved: Any, found: dict[str, Any]) -> dict[str, Any]:
    store = _CopyingStore()
    if saved is not None:
        store.put(("customers", user_id), "profile", dict(saved))
    # A model often writes out the fields that it has nothing for.
    answer(store, user_id, _Profile(**_Profile().model_dump() | found))
    item = store.get(("customers", user_id), "profile")
    if item is None:
        raise Wrong('Nothing is saved under "profile" in this customer\'s namespace.')
    # An empty field says the same as an absent one.
    return {key: value for key, value in expect_type(item.value, dict).items() if value}


_NAMES, _CITIES = ["Maya", "Omar", "Lena", "Ivo"], ["Leeds", "York", "Bath", "Ely"]
_FOODS = ["nuts", "milk", "honey", "soy", "gluten"]


def _newcomer(rng: Random) -> Case:
    found = {"name": rng.choice(_NAMES), "allergies": [rng.choice(_FOODS)]}
    return {"user_id": f"u{rng.randint(10, 99)}", "found": found}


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
    ],
    generate=_news,
    count=6,
)
def _replaces(answer: Answer, saved: dict[str, Any], found: dict[str, Any]) -> None:
    mistakes = {
        "The profile did not change. New values win, and only put saves them.": saved,
        "Something that was not mentioned this time has been wiped.": found,
    }
    why = "Only the fields that were found may change."
    expect(_merged(answer, "maya", saved, found), saved | found, why, mistakes)


@update_profile.criterion(
    "adds allergies, in order and without repeats",
    examples=[
        {"old": ["nuts"], "new": []},
        {"old": ["soy"], "new": ["nuts", "milk", "nuts"]},
        {"old": ["nuts", "milk"], "new": ["nuts"]},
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
    }
    why = "The old allergies come first, and then the new ones, each in its order."
    expect(got, sorted(set(both), key=both.index), why, mistakes)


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
