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

from course_utils.checking.reach import is_learners
from course_utils.checking.tracebacks import learners_line
from course_utils.checking.wrong import Wrong

MOST_MEGABYTES = 400
_GLANCE_SECONDS = 0.05
# After a longer one, all of Python stood still: the machine slept, or collected its garbage.
_LONGEST_GLANCE = 0.5
_STOP_ATTEMPTS = 10


class Runaway(Wrong):
    """The answer had to be stopped."""


class _Stop(BaseException):
    """Not an `Exception`, so that the answer's own handlers let it through."""


@dataclass
class Allowance:
    """The time that a check has left."""

    seconds: float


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
        complaint = _wait(worker, seconds, allowance)
    finally:
        where = _stop(worker, bystanders) if worker.is_alive() else {}
    if complaint:
        return Runaway(complaint, **where)
    return raised[0] if raised else None


def _wait(worker: threading.Thread, seconds: float, allowance: Allowance) -> str | None:
    stop_at = max(0, allowance.seconds - seconds)
    memory_limit = None
    while True:
        start = time.monotonic()
        worker.join(_GLANCE_SECONDS)
        allowance.seconds -= min(time.monotonic() - start, _LONGEST_GLANCE)
        if not worker.is_alive():
            return None
        memory = psutil.Process().memory_info().rss
        memory_limit = memory_limit or memory + MOST_MEGABYTES * 2**20
        if memory > memory_limit:
            return "Your answer kept taking memory and was stopped. Look for a loop with no end."
        if allowance.seconds <= stop_at:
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
            stack = traceback.extract_stack(frame)
            if ident == worker.ident or any(is_learners(entry.filename) for entry in stack):
                busy = True
                where = where or learners_line(stack)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(ident), ctypes.py_object(_Stop)
                )
        if not busy:
            break
        time.sleep(_GLANCE_SECONDS)
    return where
