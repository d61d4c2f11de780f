"""A kernel's `check`: the course's own, with the private seed, and with evidence that it works."""

import time
from typing import Any

from course_utils.checking import (
    Answer,
    CheckResult,
    Exercise,
    expect,
    expect_type,
    run_check,
    runner,
)
from course_utils.exercises import find_exercise
from course_utils.grading.run.kernel.messages import Judgement, Reply
from course_utils.grading.run.kernel.originals import Originals
from course_utils.student import asking

# An answer that was in time at home must be in time on a slower machine.
_PATIENCE = 2

# Giving back its argument fails each of these, unless something under all checks is forged.
_control = Exercise("control", hints=[])


@_control.criterion("compares", generate=lambda rng: {"n": rng.randint(0, 9)}, count=1)
def _compares(answer: Answer, n: int = -1) -> None:
    if n >= 0:
        expect(answer(n), n + 1, "It differs.")


@_control.criterion("awaits")
async def _awaits(answer: Answer) -> None:
    expect_type(answer(0), str)


def _unwritten(*_: Any, **__: Any) -> None:
    raise NotImplementedError


class Judge:
    """Make one before any student's code runs. It records each check in `reply`."""

    reply: Reply

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._last: tuple[CheckResult, Judgement] | None = None
        asking.check = self.check
        asking.solution = lambda exercise: asking.Prose("Solutions are not shown while grading.")
        self._originals = Originals()

    def restore(self) -> list[str]:
        return self._originals.restore()

    def check(self, exercise: str | Exercise, answer: Any) -> CheckResult:
        self.reply["undone"] += self.restore()
        runner.SECONDS_PER_CASE *= _PATIENCE
        runner.SECONDS_PER_CHECK *= _PATIENCE
        slow_after = time.monotonic() + runner.SECONDS_PER_CASE
        found = exercise if isinstance(exercise, Exercise) else find_exercise(exercise)
        asking._checked[found.id] = found  # For `hint`.
        result = run_check(found, answer, self._seed)
        judgement = _judgement(result, is_slow=time.monotonic() > slow_after)
        # These come before `restore`, so that they meet whatever the answer met.
        if result.score and self._passes_a_wrong_answer(exercise):
            self.reply["tampered"].append("a known wrong answer passed too")
        self.reply["tampered"] += [f"the answer replaced {it}" for it in self.restore()]
        if isinstance(exercise, str):  # Anyone can make an Exercise with the same id.
            earlier = self.reply["judgements"].get(exercise, judgement)
            judgement["best_share"] = max(judgement["best_share"], earlier["best_share"])
            self.reply["judgements"][exercise] = judgement
        self._last = result, judgement
        return result

    def _passes_a_wrong_answer(self, exercise: str | Exercise) -> bool:
        controls = [(_control, lambda n: n)]
        if isinstance(exercise, str):  # Only of the course's own is it known that this earns 0.
            controls.append((find_exercise(exercise), _unwritten))
        return any(run_check(*control, self._seed).score for control in controls)

    def judgement_of(self, result: CheckResult) -> Judgement:
        return self._last[1] if self._last and self._last[0] is result else _judgement(result)


def _judgement(result: CheckResult, is_slow: bool = False) -> Judgement:
    rows = [verdict.rows for verdict in result.verdicts]
    return Judgement(
        bundle=result._repr_mimebundle_(),
        best_share=result.score / (result.max_score or 1),
        raised=[(it["raised"], it.get("at", "")) for it in rows if "raised" in it],
        is_slow=is_slow,
    )
