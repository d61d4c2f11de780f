"""The three things that a learner asks about an exercise."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from course_utils.checking import CheckResult, Exercise, run_check
from course_utils.errors import CourseError
from course_utils.exercises import find_exercise, modules_by_id
from course_utils.notebook.cells import STARTER_BLOCK, grade_id
from course_utils.notebook.files import read_notebook
from course_utils.paths import SOLUTIONS, lessons_in

_hints_given: Counter[str] = Counter()
_checked: dict[str, Exercise] = {}  # An instructor's own exercise is known only from its check.


@dataclass(repr=False)
class Prose:
    """Markdown in a notebook, and the same text in a terminal."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text


def _resolve(exercise: str | Exercise) -> Exercise:
    return exercise if isinstance(exercise, Exercise) else find_exercise(exercise)


def _recall(exercise: str | Exercise) -> Exercise:
    if isinstance(exercise, str) and exercise in _checked:
        return _checked[exercise]
    try:
        return _resolve(exercise)
    except CourseError as error:
        advice = "If it is your instructor's own exercise, run its check cell first."
        raise CourseError(f"{error} {advice}") from None


def _is_published(exercise: Exercise) -> bool:
    return exercise.id in modules_by_id() and find_exercise(exercise.id) is exercise


def check(exercise: str | Exercise, answer: Any) -> CheckResult:
    """Judge an answer, sync or async. A wrong one gives feedback and never raises."""
    found = _resolve(exercise)
    _checked[found.id] = found
    return run_check(found, answer, os.environ.get("LGCOURSE_SEED", "public"))


def hint(exercise: str | Exercise) -> Prose:
    """The hints so far, with one more at each call."""
    found = _recall(exercise)
    _hints_given[found.id] += 1
    shown = found.hints[: _hints_given[found.id]]
    lines = [f"**Hint {n} of {len(found.hints)}.** {text}" for n, text in enumerate(shown, 1)]
    if len(shown) < len(found.hints):
        lines.append("Run this again for the next hint.")
    else:
        offer = f' `solution("{found.id}")` shows an answer.' if _is_published(found) else ""
        lines.append(f"There are no more hints.{offer}")
    return Prose("\n\n".join(lines))


def solution(exercise: str | Exercise) -> Prose:
    """The reference answer, from the lesson's solved notebook."""
    found = _recall(exercise)
    if not _is_published(found):
        return Prose("This is your instructor's own exercise, and its solution is not published.")
    for path in lessons_in(SOLUTIONS):
        for cell in read_notebook(path)["cells"]:
            if grade_id(cell) == found.id:
                code = STARTER_BLOCK.sub("", cell["source"])
                code = re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", code)
                return Prose(f"```python\n{code.strip()}\n```")
    raise CourseError("The solutions cannot be read here.")
