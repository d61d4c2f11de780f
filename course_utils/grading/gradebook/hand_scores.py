"""Scores that an instructor gave by hand, and whether they still fit the work."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from nbgrader import api
from nbgrader.coursedir import CourseDirectory

from course_utils.errors import CourseError
from course_utils.grading.run.marking import score
from course_utils.notebook.cells import about_cell, grade_id, is_graded, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.shapes import Cell, Notebook


class HandScores:
    """Make one before grading, while autograded/ still holds the work that the instructor saw."""

    def __init__(self, course: CourseDirectory, module: str, gradebook: api.Gradebook) -> None:
        # By student and lesson, then by cell.
        self._grades: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for grade in _given_by_hand(gradebook, module):
            self._grades[grade.student, grade.lesson][grade.cell] = grade
        # A digest of the work that each was given for. None if that work has been replaced.
        self._work: dict[tuple[str, str, str], str | None] = {}
        for (student, lesson), grades in self._grades.items():
            folder = course.format_path(course.autograded_directory, student, module)
            try:
                notebook = read_notebook(Path(folder, f"{lesson}.ipynb"))
            except CourseError:
                continue
            for cell in notebook["cells"]:
                if grade := grades.get(grade_id(cell) or ""):
                    # Formgrader clears `needs_manual_grade` when the score is saved again.
                    was_outdated = about_cell(cell).get("outdated_hand_score") == grade.score
                    is_outdated = was_outdated and grade.needs_manual_grade
                    work = None if is_outdated else _digest(notebook, cell)
                    self._work[student, lesson, grade.cell] = work

    def mark_outdated(self, student: str, lesson: str, notebook: Notebook) -> None:
        """Record in a newly graded notebook which hand scores were given for other work."""
        grades = self._grades.get((student, lesson), {})
        for cell in notebook["cells"]:
            grade = grades.get(grade_id(cell) or "")
            if grade and self._work.get((student, lesson, grade.cell)) != _digest(notebook, cell):
                about_cell(cell)["outdated_hand_score"] = grade.score

    def doubts(self, student: str, lesson: str) -> list[str]:
        """Sentences for the instructor, each of which needs a look."""
        found = []
        for name, grade in self._grades.get((student, lesson), {}).items():
            given = f"The hand score of {grade.score:g} for {name.removesuffix('-check')}"
            if self._work.get((student, lesson, name), "") is None:
                now = "" if grade.automatic is None else f" It now earns {grade.automatic:g}."
                found.append(
                    f"{given} was given before the answer or its result changed.{now} "
                    "In Formgrader, change or clear it, or choose Resolve to keep it."
                )
            if grade.score > grade.points:
                found.append(f"{given} is more than its {grade.points:g} points.")
        return found


def _given_by_hand(gradebook: api.Gradebook, module: str) -> Any:
    return (
        gradebook.db.query(
            api.SubmittedAssignment.student_id.label("student"),
            api.Notebook.name.label("lesson"),
            api.BaseCell.name.label("cell"),
            api.Grade.manual_score.label("score"),
            api.Grade.auto_score.label("automatic"),
            api.Grade.max_score.label("points"),
            api.Grade.needs_manual_grade,
        )
        .select_from(api.Grade)
        .join(api.Grade.cell)
        .join(api.Grade.notebook)
        .join(api.SubmittedNotebook.notebook)
        .join(api.SubmittedNotebook.assignment)
        .filter(api.Notebook.assignment_id == gradebook.find_assignment(module).id)
        .filter(api.Grade.manual_score.is_not(None))
    )


def _digest(notebook: Notebook, cell: Cell) -> str:
    """Of a graded cell's answer and what it earned. A task can be about any cell."""
    cells = notebook["cells"]
    if is_graded(cell):
        answers = [it for it in cells[: cells.index(cell) + 1] if role(it) == "answer"]
        work: object = [it["source"].strip() for it in answers[-1:]], score(cell)
    else:
        work = [it["source"].strip() for it in cells]
    return hashlib.sha256(ascii(work).encode()).hexdigest()
