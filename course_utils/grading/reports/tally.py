"""What the class report and the CSV say of each student and each exercise."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from course_utils.grading.gradebook.reading import Mark
from course_utils.notebook.results import saved_errors, saved_results
from course_utils.notebook.shapes import Cell

_LONGEST_MISTAKE = 400  # characters


class Remark(NamedTuple):
    text: str
    lesson: str = ""


@dataclass
class Student:
    id: str
    name: str
    lms_id: str
    handed_in: bool
    late: bool = False
    penalty: float = 0.0
    complete: bool = True
    lacks_a_lesson: bool = False
    # By lesson and cell. A lesson that was not handed in has none.
    marks: dict[tuple[str, str], Mark] = field(default_factory=dict)
    looks: list[Remark] = field(default_factory=list)
    repairs: list[Remark] = field(default_factory=list)
    group: Student | None = None  # whose work counts as this student's

    @property
    def earned(self) -> float:
        return sum(mark.score or 0 for mark in self.marks.values())

    @property
    def status(self) -> str:
        if not self.handed_in:
            return "missing"
        if not self.complete:
            return "not fully graded"
        if self.lacks_a_lesson:
            return "partly missing" if self.marks else "no notebook"
        return "graded"

    @property
    def total(self) -> float | None:
        return max(0, self.earned - self.penalty) if self.complete and self.marks else None


@dataclass
class ExerciseTally:
    outcomes: Counter[str] = field(default_factory=Counter)
    mistakes: Counter[str] = field(default_factory=Counter)

    @property
    def graded(self) -> int:
        return self.outcomes.total() - self.outcomes["ungraded"]

    def add(self, mark: Mark, cell: Cell) -> None:
        if mark.score is None:
            outcome = "ungraded"
        elif mark.score >= mark.points:
            outcome = "full"
        elif not mark.score and _is_blank(cell):
            outcome = "blank"
        else:
            outcome = "part" if mark.score else "none"
            self.mistakes.update(mistakes(cell))
        self.outcomes[outcome] += 1


def _is_blank(cell: Cell) -> bool:
    return any(result.get("status") == "not_attempted" for result in saved_results(cell)) or any(
        error["ename"] == "NotImplementedError" for error in saved_errors(cell)
    )


def mistakes(cell: Cell) -> list[str]:
    """What went wrong in a test. One mistake can fail several criteria, and is listed once."""
    found = [f"{error['ename']}: {error['evalue']}".rstrip(": ") for error in saved_errors(cell)]
    for result in saved_results(cell):
        found += [it["diagnosis"] for it in result["criteria"] if it["diagnosis"]]
    return list(dict.fromkeys(text[:_LONGEST_MISTAKE] for text in found))
