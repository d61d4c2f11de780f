"""Judges an answer against each criterion of an exercise."""

import asyncio
import inspect
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from io import StringIO
from typing import Any
from unittest.mock import patch

from langsmith import tracing_context

from course_utils import offline
from course_utils.checking.describe import shorten
from course_utils.checking.exercise import Case, Criterion, Exercise
from course_utils.checking.result import CheckResult, Verdict
from course_utils.checking.tracebacks import explain, is_placeholder, unwrap
from course_utils.checking.watchdog import Runaway, run_watched

SECONDS_A_CASE = 4.0
SECONDS_A_CHECK = 9.0
_MOST_PRINTED = 1000


def run_check(exercise: Exercise, answer: Any, seed: str) -> CheckResult:
    deadline = time.monotonic() + SECONDS_A_CHECK
    with offline.forced(), _captured_output() as printed:
        verdicts = [
            _judge(exercise, criterion, answer, seed, deadline, printed)
            for criterion in exercise.criteria
        ]
    pairs = list(zip(exercise.criteria, verdicts, strict=True))
    if not any(verdict.passed for criterion, verdict in pairs if not criterion.guard):
        for verdict in verdicts:
            verdict.points_withheld = verdict.passed
    return CheckResult(exercise.id, verdicts, len(exercise.hints))


def _judge(
    exercise: Exercise,
    criterion: Criterion,
    answer: Any,
    seed: str,
    deadline: float,
    printed: StringIO,
) -> Verdict:
    cases = [(_given(exercise, case), case) for case in criterion.cases(seed)]
    # Shortest first, so that the first failure is the easiest one to read.
    for given, case in sorted(cases, key=lambda pair: len(pair[0])):
        printed.seek(0)
        printed.truncate()
        seconds = min(SECONDS_A_CASE, deadline - time.monotonic())
        error: BaseException | None = Runaway("Not tried: your answer had used up the time.")
        if seconds > 0:
            error = run_watched(partial(_try_case, criterion, answer, deepcopy(case)), seconds)
        if error is not None:
            error = unwrap(error)
            wrong = explain(error, exercise.errors)
            rows = {"given": given, **wrong.rows, "printed": shorten(printed.getvalue().strip())}
            return Verdict(
                criterion.name,
                criterion.points,
                diagnosis=wrong.diagnosis,
                rows={label: text for label, text in rows.items() if text},
                unwritten=is_placeholder(error),
            )
    return Verdict(criterion.name, criterion.points)


def _given(exercise: Exercise, case: Case) -> str:
    shown = (name for name in case if not name.startswith("_"))
    return "\n".join(f"{name} = {exercise.show(case[name])}" for name in shown)


def _try_case(criterion: Criterion, answer: Any, case: Case) -> None:
    with tracing_context(enabled=False):
        outcome = criterion.judge(answer, **case)
        if inspect.iscoroutine(outcome):
            asyncio.run(outcome)


@contextmanager
def _captured_output() -> Iterator[StringIO]:
    """Patches `write` itself, since a logging handler holds on to the stream that it was given.

    nbgrader gives no points to a cell that writes to stderr.
    """
    printed = StringIO()

    def write(text: str) -> int:
        printed.write(text[: max(0, _MOST_PRINTED - printed.tell())])
        return len(text)

    with patch.object(sys.stdout, "write", write), patch.object(sys.stderr, "write", write):
        yield printed
