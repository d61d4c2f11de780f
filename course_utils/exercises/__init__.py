"""The course's exercises, one module a lesson."""

import re
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path

from course_utils.checking import Exercise
from course_utils.errors import CourseError


@cache
def modules_by_id() -> dict[str, str]:
    """Read from the source, so that a check imports only its own lesson's libraries."""
    return {
        exercise_id: f"{__name__}.{path.stem}"
        for path in sorted(Path(__file__).parent.glob("*.py"))
        for exercise_id in re.findall(r'= Exercise\(\s*"(\w+)"', path.read_text(encoding="utf-8"))
    }


def find_exercise(exercise_id: str) -> Exercise:
    if not isinstance(exercise_id, str):
        raise CourseError('Name the exercise first, in quotes: check("my_exercise", my_answer).')
    if exercise_id not in modules_by_id():
        near = get_close_matches(exercise_id, modules_by_id(), n=3, cutoff=0.3)
        advice = f" The nearest are: {', '.join(near)}." if near else ""
        raise CourseError(f"There is no exercise {exercise_id!r}.{advice}")
    members = vars(import_module(modules_by_id()[exercise_id])).values()
    return next(it for it in members if isinstance(it, Exercise) and it.id == exercise_id)
