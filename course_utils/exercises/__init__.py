"""The course's exercises: a folder per lesson, and in it a file named after each exercise.

A file whose name starts with an underscore holds what that lesson's checks share.
"""

from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path

from course_utils.checking import Exercise
from course_utils.errors import CourseError


def files_by_id(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("l[0-9]*/[!_.]*.py")):
        if files.setdefault(path.stem, path) != path:
            raise CourseError(f"Two exercises have one id: {files[path.stem]} and {path}.")
    return files


@cache
def modules_by_id() -> dict[str, str]:
    """Nothing is imported, so that a check loads only its own libraries."""
    files = files_by_id(Path(__file__).parent)
    return {name: f"{__name__}.{path.parent.name}.{name}" for name, path in files.items()}


def find_exercise(exercise_id: str) -> Exercise:
    if not isinstance(exercise_id, str):
        raise CourseError('Name the exercise first, in quotes: check("my_exercise", my_answer).')
    if exercise_id not in modules_by_id():
        near = get_close_matches(exercise_id, modules_by_id(), n=3, cutoff=0.3)
        advice = f" The nearest are: {', '.join(near)}." if near else ""
        raise CourseError(f"There is no exercise {exercise_id!r}.{advice}")
    return getattr(import_module(modules_by_id()[exercise_id]), exercise_id)
