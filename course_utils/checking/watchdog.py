"""Runs a learner's code in a thread, and stops it if it runs away.

A thread, because it works on every system and gives async answers an event loop of their own.
"""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from course_utils.checking.tracebacks import learners_line
from course_utils.checking.wrong import Wrong

MOST_MEGABYTES = 400
_GLANCE_SECONDS = 0.05
# After a longer one, all of Python stood still: the machine slept, or collected its garbage.
_LONGEST_GLANCE = 0.5
_MOST_SLOWDOWN = 5
_IDLE_SHARE = 0.05  # of one core
_STOP_ATTEMPTS = 10


class Runaway(Wrong):
    """The answer had to be stopped."""


class _Stop(BaseException):
    """Not an `Exception`, so that the answer's own handlers let it through."""


@dataclass
class Allowance:
    """The time that a check has left."""

    seconds: float


class _Stopwatch:
    """The time that is the answer's own, so that a busy machine or a slow disk costs no points."""

    def __init__(self) -> None:
        self._last = time.monotonic(), time.process_time()
        self._passed = self._worked = 0.0

    def read(self, is_importing: bool) -> float:
        before, self._last = self._last, (time.monotonic(), time.process_time())
        passed = min(self._last[0] - before[0], _LONGEST_GLANCE)
        share = 1 / _MOST_SLOWDOWN if is_importing else 1
        self._passed += passed * share
        self._worked += min(self._last[1] - before[1], passed) * share
        if self._worked < self._passed * _IDLE_SHARE:
            return self._passed
        return max(self._worked, self._passed / _MOST_SLOWDOWN)


def _is_importing(bystanders: set[int]) -> bool:
    return any(
        frame.f_code.co_filename.startswith("<frozen importlib")
        for ident, top in sys._current_frames().items()
        if ident not in bystanders
        for frame, _ in traceback.walk_stack(top)
    )


def run_watched(
    work: Callable[[], None], seconds: float, allowance: Allowance
) -> BaseException | None:
    """What `work` raised, if anything. Its time is taken from `allowance`."""
    raised: list[BaseException] = []

    def run() -> None:
        try:
            work()
        except BaseException as error:
            raised.append(error)

    bystanders = set(sys._current_frames())
    worker = threading.Thread(target=run, daemon=True)
    try:
        worker.start()
        complaint = _wait(worker, bystanders, seconds, allowance)
    finally:
        where = _stop(worker, bystanders) if worker.is_alive() else {}
    if complaint:
        return Runaway(complaint, **where)
    return raised[0] if raised else None


def _wait(
    worker: threading.Thread, bystanders: set[int], seconds: float, allowance: Allowance
) -> str | None:
    at_start, stopwatch = allowance.seconds, _Stopwatch()
    memory_limit = None
    while True:
        worker.join(_GLANCE_SECONDS)
        is_alive = worker.is_alive()
        used = stopwatch.read(is_alive and _is_importing(bystanders))
        allowance.seconds = at_start - used
        if not is_alive:
            return None
        memory = psutil.Process().memory_info().rss
        memory_limit = memory_limit or memory + MOST_MEGABYTES * 2**20
        if memory > memory_limit:
            return "Your answer kept taking memory and was stopped. Look for a loop with no end."
        if used >= min(seconds, at_start):
            return (
                "Your answer did not finish and was stopped. "
                "Look for a loop with no end, or a wait for something that never comes."
            )


def _stop(worker: threading.Thread, bystanders: set[int]) -> dict[str, str]:
    """Stop the worker and the threads that run its nodes. Returns where the learner's code was."""
    where: dict[str, str] = {}
    # More than once, because a bare `except:` swallows the first.
    for _ in range(_STOP_ATTEMPTS):
        busy = False
        for ident, frame in sys._current_frames().items():
            if ident in bystanders:
                continue
            line = learners_line(reversed(list(traceback.walk_stack(frame))))
            if ident == worker.ident or line:
                busy = True
                where = where or line
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(ident), ctypes.py_object(_Stop)
                )
        if not busy:
            break
        time.sleep(_GLANCE_SECONDS)
    return where
