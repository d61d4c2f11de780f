"""Judges an answer against each criterion of an exercise."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from io import StringIO
from typing import Any
from unittest.mock import patch

from langsmith import tracing_context

from course_utils import offline
from course_utils.checking.describe import describe, shorten
from course_utils.checking.exercise import Case, Criterion, Exercise
from course_utils.checking.honesty import screened
from course_utils.checking.result import CheckResult, Verdict
from course_utils.checking.saving import saving_at_once
from course_utils.checking.slips import NO_AWAIT, find_slip
from course_utils.checking.tracebacks import explain, is_placeholder, unwrap
from course_utils.checking.trial import Condition, NeedsAsync, Trial, during
from course_utils.checking.watchdog import Allowance, Runaway, run_watched
from course_utils.checking.wrong import Wrong

SECONDS_PER_CASE = 4.0
SECONDS_PER_CHECK = 9.0
_MOST_PRINTED = 1000


def run_check(exercise: Exercise, answer: Any, seed: str) -> CheckResult:
    with offline.forced(), saving_at_once(), _captured_output() as printed:
        check = _Check(exercise, answer, Allowance(SECONDS_PER_CHECK), printed)
        verdicts = [check.judge(criterion, seed) for criterion in exercise.criteria]
    pairs = list(zip(exercise.criteria, verdicts, strict=True))
    if not any(verdict.passed for criterion, verdict in pairs if not criterion.guard):
        for verdict in verdicts:
            verdict.points_withheld = verdict.passed
    return CheckResult(exercise.id, verdicts, len(exercise.hints))


@dataclass
class _Check:
    exercise: Exercise
    answer: Any
    allowance: Allowance
    printed: StringIO

    def judge(self, criterion: Criterion, seed: str) -> Verdict:
        for trial, case in self._trials(criterion, seed):
            if failure := self._failure(criterion, case, trial):
                parts = trial.conditions if len(trial.conditions) > 1 else ()
                alone = (self._failure(criterion, case, Trial((it,))) for it in parts)
                return next(filter(None, alone), failure)
        return Verdict(criterion.name, criterion.points)

    def _trials(self, criterion: Criterion, seed: str) -> Iterator[tuple[Trial, Case]]:
        cases = shortest_first(criterion, seed, self.exercise.show)
        yield from ((Trial(), case) for case in cases)
        together = tuple(it for it in criterion.also if it.change)
        apart = [(it,) for it in criterion.also if not it.change]
        for conditions in filter(None, [together, *apart]):
            for position in sorted({0, len(cases) // 2, len(cases) - 1}):
                yield Trial(conditions), cases[position]

    def _failure(self, criterion: Criterion, plain: Case, trial: Trial) -> Verdict | None:
        case = trial.changed(plain)
        error = self._attempt(criterion, case, trial)
        if isinstance(error, NeedsAsync):
            error = self._attempt(criterion, case, replace(trial, is_async=True))
        if error is None:
            return None
        wrong = self._diagnose(error, trial.conditions[0] if len(trial.conditions) == 1 else None)
        printed = shorten(self.printed.getvalue().strip())
        rows = {"given": _given(case, self.exercise.show), **wrong.rows, "printed": printed}
        return Verdict(
            criterion.name,
            criterion.points,
            diagnosis=wrong.diagnosis,
            rows={label: text for label, text in rows.items() if text},
            unwritten=is_placeholder(error),
        )

    def _attempt(self, criterion: Criterion, case: Case, trial: Trial) -> BaseException | None:
        self.printed.seek(0)
        self.printed.truncate()
        if self.allowance.seconds <= 0:
            return Runaway("Not tried: your answer had used up the time.")
        with during(trial):
            work = partial(_try_case, criterion, self.answer, deepcopy(case))
            error = run_watched(work, SECONDS_PER_CASE, self.allowance)
        return None if error is None else unwrap(error)

    def _diagnose(self, error: BaseException, condition: Condition | None) -> Wrong:
        wrong = explain(error, self.exercise.errors)
        if is_placeholder(error) or isinstance(error, Runaway):
            return wrong
        if condition:
            return Wrong(condition.diagnosis, **wrong.rows)
        if not callable(self.answer) and "not callable" in wrong.rows.get("raised", ""):
            why = "Give check the name of your answer, with no brackets after it."
            return Wrong(why, given=describe(self.answer))
        if self._slip:
            return Wrong(self._slip.diagnosis, **wrong.rows | self._slip.rows)
        if "<coroutine object" in wrong.rows.get("got", ""):
            is_async = inspect.iscoroutinefunction(self.answer)
            why = (
                "This answer is called without await. Write it with def." if is_async else NO_AWAIT
            )
            return Wrong(why, **wrong.rows)
        return wrong

    @cached_property
    def _slip(self) -> Wrong | None:
        return find_slip(self.answer)


@lru_cache(maxsize=500)  # The grader makes them once for a whole class.
def shortest_first(criterion: Criterion, seed: str, show: Callable[[Any], str]) -> tuple[Case, ...]:
    """A criterion's cases, so that the first failure is the easiest one to read."""
    return tuple(sorted(criterion.cases(seed), key=lambda case: len(_given(case, show))))


def _given(case: Case, show: Callable[[Any], str]) -> str:
    return "\n".join(f"{name} = {show(case[name])}" for name in case if not name.startswith("_"))


def _try_case(criterion: Criterion, answer: Any, case: Case) -> None:
    with tracing_context(enabled=False):
        outcome = criterion.judge(screened(answer), **case)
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
