import json
from collections.abc import Callable
from functools import cache
from random import Random
from typing import Any

import fakeredis
import redis
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    message_to_dict,
    messages_from_dict,
)

from course_utils.checking import Answer, Case, Exercise, Wrong, expect
from course_utils.checking.kit.calls import calling, tool_call
from course_utils.checking.kit.conditions import PADDING
from course_utils.exercises.l13_long_term_memory._shared import may_raise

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
        "^WatchError": "Someone else wrote to the list, and the turn was lost. An append needs no "
        "watch.",
    },
)

_KEY = "transcript:maya"
_READS = {"LRANGE", "LLEN", "LINDEX", "EXISTS", "TTL", "PTTL", "TYPE", "PING"}


class _WatchedRedis(fakeredis.FakeRedis):
    """Notes how each write reached it: alone, in a plain batch or in a transaction."""

    writes: list[str]
    before_write: Callable[[], object]

    def execute_command(self, *args: Any, **options: Any) -> Any:
        if args[0] not in _READS:
            self.before_write()
            self.writes.append(f"{args[0].lower()} alone")
        return super().execute_command(*args, **options)

    def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Any:
        pipeline: Any = super().pipeline(transaction, shard_hint)
        execute = pipeline.execute

        def watched(raise_on_error: bool = True) -> Any:
            try:
                self.before_write()
            except redis.ResponseError as error:
                if raise_on_error:
                    raise
                return [error] * len(pipeline)
            is_atomic = transaction or pipeline.explicit_transaction
            self.writes.append("a transaction" if is_atomic else "a batch, not a transaction")
            return execute(raise_on_error)

        pipeline.execute = watched
        return pipeline


def _message(number: int, text: str = "Yes, thanks.") -> BaseMessage:
    if number == 20:
        return calling(tool_call("refund_order", order_id="A1001"), id="m20")
    if number == 21:
        return ToolMessage(f"{PADDING}£5\n", tool_call_id="call_1", status="error", id="m21")
    if number == 23:
        return SystemMessage(text, id="m23")
    return (HumanMessage if number % 2 else AIMessage)(text, id=f"m{number}")


@cache
def _entry(number: int) -> str:
    return json.dumps(message_to_dict(_message(number)))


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
        meanwhile: int | Exception | None = None,
    ) -> None:
        """`meanwhile` comes just before the first write: someone else's message, or an outage."""
        client = _WatchedRedis(server=fakeredis.FakeServer(), decode_responses=True)
        other: Any = redis.Redis(connection_pool=client.connection_pool)
        events = [] if meanwhile is None else [meanwhile]

        def happen(event: int | Exception) -> None:
            if isinstance(event, Exception):
                events.append(event)  # An outage lasts, so a retry meets it too.
                raise event
            other.rpush(_KEY, _entry(event))

        if stored:
            other.rpush(_KEY, *map(_entry, stored))
            other.expire(_KEY, 100)
        self.writes = client.writes = []
        client.before_write = lambda: happen(events.pop()) if events else None
        now = [_message(n, "Edited.") if n == edited else _message(n) for n in after]
        answer(client, _KEY, [*map(_message, before)], now, cap, seconds)
        self.seconds_left = other.ttl(_KEY)
        lines = other.lrange(_KEY, 0, -1)
        try:
            entries = messages_from_dict([*map(json.loads, lines)])
            self.numbers = [int(str(entry.id)[1:]) for entry in entries]
        except ValueError, KeyError, TypeError:
            raise Wrong(
                "Each entry must be one message, with its id, written by to_json."
            ) from None
        for number, line, entry in zip(self.numbers, lines, entries, strict=True):
            if number != edited and line != _entry(number):
                expect(entry, _message(number), "Record each message whole, just as it is.")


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
        _run([1, 2], [1, 2, 3, 20, 21, 22]),
        _run([1, 2], [2]),
        _run([1, 2], [3, 2]),
        _run([*range(30, 55)], [*range(30, 80), 23]),
        _run([8], [8, 12, 9, 11, 10]) | {"in_redis": [99]},
        _run([1, 2], [1, 2, 3]) | {"edited": 2},
    ],
    generate=_turn,
    count=1,
)
def _appends(
    answer: Answer,
    in_redis: list[int],
    before: list[int],
    after: list[int],
    edited: int | None = None,
) -> None:
    new, sliced = [number for number in after if number not in before], after[len(before) :]
    transcript = _Transcript(answer, in_redis, before, after, 99 if new else 1, edited=edited)
    if not new and (transcript.numbers != in_redis or transcript.seconds_left > 100):
        raise Wrong("With no new message nothing may change, not even the time to live.")
    if new and new == sliced and not transcript.writes:
        raise Wrong("Nothing reached Redis. A pipeline sends its commands only at execute().")
    if 99 not in transcript.numbers:
        raise Wrong("A line that someone else had added is gone. Append, and never rewrite.")
    mistakes = {
        "After a removal, a slice misses new messages. Compare ids.": in_redis + sliced,
        "Messages that were already recorded were appended again.": in_redis + after,
        "lpush adds at the front. rpush appends.": new[::-1] + in_redis,
        "An edited message keeps its id, so it is not new.": [*in_redis, edited, *new],
    }
    why = "The list must end with the messages whose ids are not in before, in order."
    if {20, 21} & set(new) - set(transcript.numbers):
        why = "Messages 20 and 21 are a tool call and its result. They belong in the record too."
    expect(transcript.numbers, in_redis + new, why, mistakes)


@record_turn.criterion(
    "keeps the newest cap entries",
    examples=[{"cap": 1}, {"cap": 6}],
    generate=lambda rng: {"cap": rng.randint(2, 5)},
    count=1,
)
def _caps(answer: Answer, cap: int) -> None:
    everything = [1, 2, 3, 4, 5, 6]
    kept = _Transcript(answer, everything[:4], everything[:4], everything, cap).numbers
    oldest = {"This keeps the oldest entries. The newest are at the end.": everything[:cap]}
    expect(kept, everything[-cap:], "Keep exactly cap entries. A range includes both ends.", oldest)
    kept = _Transcript(answer, [1, 2, 3, 4], [], [5, 6], cap, meanwhile=99).numbers
    why = "Someone else appended after you had read the length. Count from the end of the list."
    expect(kept, [1, 2, 3, 4, 99, 5, 6][-cap:], why)


@record_turn.criterion(
    "sets the time to live on every turn",
    examples=[{"seconds": 90}],
    generate=lambda rng: {"seconds": rng.randint(2, 9) * 3600},
    count=1,
)
def _expires(answer: Answer, seconds: int) -> None:
    for earlier in ([], [1, 2]):
        left = _Transcript(answer, earlier, earlier, [*earlier, 3], seconds=seconds).seconds_left
        if left == -1:
            raise Wrong("The list will live for ever. expire works only once the key exists.")
        if not seconds - 20 < left <= seconds:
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
    for kind in (redis.ConnectionError, redis.TimeoutError, redis.ResponseError):
        with may_raise(outage := kind("Redis failed.")):
            if not _Transcript(answer, [], [], [1], meanwhile=outage).numbers:
                why = "Redis failed, and the turn was lost in silence. Let the error through."
                raise Wrong(why, redis=f"raises {kind.__name__}")
