"""What a cell is for, by nbgrader's metadata."""

import re
from typing import Literal

from course_utils.notebook.shapes import Cell, CellAbout, NbgraderFields

# In a solved notebook: the code that the student starts from, commented out.
STARTER_BLOCK = re.compile(r"(?ms)^ *### BEGIN STARTER\n(.*?)^ *### END STARTER\n?")


def nbgrader_fields(cell: Cell) -> NbgraderFields:
    """Empty for an ordinary cell. For any other, the record itself."""
    return cell["metadata"].get("nbgrader", {})


def about_cell(cell: Cell) -> CellAbout:
    """The record itself, so that a caller can change it."""
    return cell["metadata"].setdefault("lgcourse", {})


def is_demonstration(cell: Cell) -> bool:
    """Whether its author has said that grading may skip it."""
    is_ordinary_code = cell["cell_type"] == "code" and role(cell) is None
    return is_ordinary_code and "demonstration" in cell["metadata"].get("tags", [])


def grade_id(cell: Cell) -> str | None:
    return nbgrader_fields(cell).get("grade_id")


def role(cell: Cell) -> Literal["answer", "test", "locked"] | None:
    """None for an ordinary cell."""
    if not grade_id(cell):
        return None
    fields = nbgrader_fields(cell)
    return "answer" if fields.get("solution") else "test" if fields.get("grade") else "locked"


def name_of(cell: Cell) -> str:
    return f"The {role(cell)} cell {grade_id(cell)}"


def is_graded(cell: Cell) -> bool:
    return bool(nbgrader_fields(cell).get("grade"))


def points(cell: Cell) -> float:
    return float(nbgrader_fields(cell).get("points", 0))
