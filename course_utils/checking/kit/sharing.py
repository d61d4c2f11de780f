"""One graph serves every customer, so a run must not be affected by any other.

A judge puts its whole case in a function and gives that to `among_others`. The graph's model or
service answers with `next_reply`, from the script of whichever run is calling.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from course_utils.checking.kit.faults import ServiceError
from course_utils.checking.kit.timing import Meanwhile
from course_utils.checking.trial import Condition, current_trial

AFTER_A_FAILURE = Condition(
    "This works until a run is cut short by an exception, and the graph is used again. That run "
    "never reached its end, so reset what belongs to one run as it begins, in the state."
)
TWO_AT_ONCE = Condition(
    "This works until two runs of the graph overlap. A variable outside the state is shared by "
    "both, even if you reset it. Keep what belongs to one run in the state."
)
SHARED = [AFTER_A_FAILURE, TWO_AT_ONCE]

_script: ContextVar[tuple[Iterator[Any], list[Any]]] = ContextVar("script")
_midway: ContextVar[Callable[[], None] | None] = ContextVar("midway", default=None)


@contextmanager
def scripted(replies: Iterable[Any]) -> Iterator[list[Any]]:
    """Sets what `next_reply` gives to the run in this block. Yields the list of its requests."""
    requests: list[Any] = []
    token = _script.set((iter(replies), requests))
    try:
        yield requests
    finally:
        _script.reset(token)


def next_reply(request: Any) -> Any:
    """None, once the script has run out."""
    replies, requests = _script.get()
    requests.append(request)
    if len(requests) == 2 and (disturb := _midway.get()):
        disturb()
    return next(replies, None)


def among_others(judge_run: Callable[[str], object]) -> None:
    """Calls `judge_run(thread_id)`, after a failed run or around another if the trial says so.

    The disturbance comes at a run's second request, so a case should need three.
    """
    conditions = current_trial().conditions
    if AFTER_A_FAILURE in conditions:
        with _disturbed_by(_fail), suppress(Exception):
            judge_run("maya")
    if TWO_AT_ONCE in conditions:
        other = Meanwhile(lambda: judge_run("omar"))
        with _disturbed_by(other):
            judge_run("maya")
        other.result()
    else:
        judge_run("maya")


def _fail() -> None:
    raise ServiceError("The service answered 503.")


@contextmanager
def _disturbed_by(disturb: Callable[[], None]) -> Iterator[None]:
    token = _midway.set(disturb)
    try:
        yield
    finally:
        _midway.reset(token)
