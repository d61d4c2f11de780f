import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta, timezone
from itertools import zip_longest
from random import Random
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from langsmith import tracing_context

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.checkpoints import copy_latest
from course_utils.checking.kit.faults import MORE_THAN_A_PAGE
from course_utils.checking.kit.graphs import on_thread

expire_threads = Exercise(
    "expire_threads",
    hints=[
        "Work in two passes. First collect the thread ids from `saver.list(None)` in a set. Then "
        "decide about each thread.",
        '`graph.get_state({"configurable": {"thread_id": thread_id}})` is the latest snapshot. '
        "With a listed checkpoint's own config you would get that checkpoint instead.",
        "Delete when the id starts with the prefix, `datetime.fromisoformat(latest.created_at) < "
        "cutoff`, and `latest.tasks` is empty.",
    ],
    errors={
        "not supported between.*'str'": "created_at is text. Read it with datetime.fromisoformat.",
        "offset-naive": "Keep the time zone on both times. fromisoformat reads it.",
    },
)

_CUTOFF = datetime(2030, 5, 1, 12, microsecond=500_000, tzinfo=UTC)
_MOST_THREADS = 1000


class _SweptSaver(SqliteSaver):
    """Dates its checkpoints by `now`, and complains where the real saver would hang."""

    now = _CUTOFF
    listing = False
    page = 0  # The limit that a list of all threads was given.

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        dated = checkpoint | {"ts": self.now.isoformat()}
        return super().put(config, dated, metadata, new_versions)

    def list(self, config: Any, **options: Any) -> Iterator[Any]:
        if not config:
            self.page = options.get("limit") or 0
        saved = [*super().list(config, **options)]
        try:
            self.listing = True
            yield from saved
        finally:
            self.listing = False

    def cursor(self, transaction: bool = True) -> Any:
        if self.listing:
            raise Wrong(
                "The saver was used in the middle of its own list(), where SqliteSaver would "
                "hang. Collect the ids first."
            )
        return super().cursor(transaction)


class _Visit(TypedDict):
    ending: str | None


def _serve(state: _Visit) -> None:
    if state["ending"] == "paused":
        interrupt("May I?")
    if state["ending"] == "raised":
        raise ConnectionError("The line is dead.")


@contextmanager
def _database(saved: bytes = b"") -> Iterator[Any]:
    """A graph on a database that is new, or that starts with these bytes."""
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    saver = _SweptSaver(connection)
    try:
        if saved:
            connection.deserialize(saved)
        builder = StateGraph(_Visit).add_node("serve", _serve).add_edge(START, "serve")
        yield builder.compile(checkpointer=saver)
    finally:
        with saver.lock:  # A run that was stopped may still be saving, and that would crash Python.
            connection.close()


def _old_copies(count: int) -> dict[str, list[float]]:
    return {f"shop-{number}": [-1] for number in range(count)}


def _case(prefix: str, hours: Mapping[str, Sequence[float]], **others: Any) -> Case:
    """Threads that had a run at each of these hours, counted from the cutoff.

    The runs are made here, since a class shares its cases.
    """
    with _database() as graph, tracing_context(enabled=False):
        saver = graph.checkpointer
        for thread_id, runs in hours.items():
            for hour, ending in zip_longest(runs, others.get("endings", {}).get(thread_id, [])):
                saver.now = _CUTOFF + timedelta(hours=hour)
                with suppress(ConnectionError):
                    graph.invoke({"ending": ending}, on_thread(thread_id))
            if ending == "killed":  # Its last update is saved, and no more.
                last = graph.get_state(on_thread(thread_id)).config["configurable"]["checkpoint_id"]
                with saver.cursor() as cursor:
                    cursor.execute("DELETE FROM checkpoints WHERE checkpoint_id = ?", [last])
        foreign = (f"bank-{number}" for number in range(others.get("other_threads", 0)))
        copy_latest(saver, "shop-old", [*foreign, *_old_copies(others.get("more_old_threads", 0))])
        saved = saver.conn.serialize()
    return {"prefix": prefix, "hours_from_cutoff": hours, **others, "_saved": saved}


def _why_kept(thread_id: str, prefix: str, runs: list[float], unfinished: bool) -> str | None:
    if not thread_id.startswith(prefix):
        return "Someone else's thread was deleted. Its id does not start with the prefix."
    if runs[-1] == 0:
        return "A thread saved exactly at the cutoff was deleted. That is not before it."
    if runs[-1] > 0:
        return "A thread in use was deleted. Only its latest checkpoint's exact time tells its age."
    if unfinished:
        return "A half-done job was deleted. Go by tasks: a kill can leave no error and no next."
    return None


def _sweeps(
    answer: Answer,
    prefix: str,
    hours_from_cutoff: dict[str, list[float]],
    _saved: bytes,
    endings: dict[str, list[str]] | None = None,
    cutoff: datetime = _CUTOFF,
    other_threads: int = 0,
    more_old_threads: int = 0,
) -> None:
    endings = endings or {}
    hours_from_cutoff = hours_from_cutoff | _old_copies(more_old_threads)
    with _database(_saved) as graph:
        returned = answer(graph, prefix, cutoff)
        deleted = [it for it in hours_from_cutoff if not graph.checkpointer.get(on_thread(it))]
    for thread_id, runs in hours_from_cutoff.items():
        *earlier, last = endings.get(thread_id, ["finished"])
        why_kept = _why_kept(thread_id, prefix, runs, last != "finished")
        if why_kept and thread_id in deleted:
            raise Wrong(why_kept, deleted=describe(thread_id))
        if not why_kept and thread_id not in deleted:
            why = (
                "An old, finished thread is still there. Look at every thread, and the exact time."
            )
            if "raised" in earlier:
                why = "This thread's last run finished. How an earlier run ended does not matter."
            if isinstance(returned, list) and thread_id in returned:
                why = "This id was returned, but its thread is still there. Call delete_thread(id)."
            raise Wrong(why, kept=describe(thread_id))
    ids = list(returned) if isinstance(returned, set | tuple) else expect_type(returned, list)
    expect(sorted(ids, key=str), sorted(deleted), "Return the id of each deleted thread, once.")
    # Only an answer that sets a limit pays for a database that is larger than that limit.
    if 0 < other_threads < graph.checkpointer.page <= _MOST_THREADS:
        _sweeps(answer, **_case(prefix, hours_from_cutoff, other_threads=graph.checkpointer.page))


def _old_and_new(rng: Random) -> Case:
    prefix = rng.choice(["shop-", "chat/", "eu:"])
    ages = [-rng.randint(1, 99), -rng.randint(1, 99), rng.randint(1, 99)]
    numbers = rng.sample(range(100), len(ages))
    hours = {f"{prefix}{number}": [age] for number, age in zip(numbers, ages, strict=True)}
    return _case(prefix, hours)


def _shop(hours: dict[str, list[float]], **others: Any) -> Case:
    return _case("shop-", {"shop-old": [-1]} | hours, **others)


expire_threads.criterion(
    "deletes old threads, and returns their ids",
    examples=[_case("shop-", {}), _shop({}, more_old_threads=11)],
    generate=_old_and_new,
    count=1,
    points=2,
)(_sweeps)


@expire_threads.criterion(
    "goes by the time of a thread's latest checkpoint",
    examples=[
        _shop({"shop-back": [-48, 0.0001], "shop-gone": [-9, -0.0001], "shop-edge": [0]}),
    ],
)
def _goes_by_time(answer: Answer, **case: Any) -> None:
    elsewhere = _CUTOFF.astimezone(timezone(timedelta(hours=9)))
    try:
        _sweeps(answer, **case, cutoff=elsewhere)
    except Wrong as wrong:
        _sweeps(answer, **case)  # If this fails too, the zone is not the cause.
        why = "The same cutoff in another time zone gave another result. Compare datetimes."
        raise Wrong(why, cutoff=elsewhere.isoformat(), **wrong.rows) from None


expire_threads.criterion(
    "leaves other people's threads alone",
    examples=[
        _shop(
            {"workshop-1": [-5], "works-2": [-5], "Shop-3": [-5]}, other_threads=MORE_THAN_A_PAGE
        ),
        _case("shop.", {"shop.": [-5], "shops1": [-5]}),
        _case("", {"mine": [-5]}),
    ],
)(_sweeps)
expire_threads.criterion(
    "keeps a half-done job",
    examples=[
        _shop(
            {"shop-stuck": [-9, -5], "shop-cut": [-5], "shop-asks": [-9999], "shop-ok": [-9, -5]},
            endings={
                "shop-stuck": ["finished", "raised"],
                "shop-cut": ["killed"],
                "shop-asks": ["paused"],
                "shop-ok": ["raised", "finished"],
            },
        )
    ],
)(_sweeps)
