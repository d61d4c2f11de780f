"""Gives a test cell the outputs from which nbgrader reads its score."""

from typing import Any

import nbformat
from nbgrader.utils import determine_grade

from course_utils.notebook.cells import about_cell, name_of, points
from course_utils.notebook.metadata import add_note
from course_utils.notebook.results import RESULT_MIME
from course_utils.notebook.shapes import Cell, Notebook, NoteKind, Output


def score(cell: Cell) -> float | None:
    """None if it needs manual grading."""
    if about_cell(cell).get("ungraded"):
        return None
    return determine_grade(nbformat.from_dict(cell))[0]


def fail(cell: Cell, reason: str) -> None:
    # Without an error among its outputs, nbgrader would give a test full marks.
    if cell["cell_type"] == "code":
        cell["outputs"] = [
            Output(output_type="error", ename="NotGraded", evalue=reason, traceback=[reason])
        ]


def leave_ungraded(notebook: Notebook, cell: Cell, kind: NoteKind, reason: str) -> None:
    add_note(notebook, kind, reason, needs_look=True)
    about_cell(cell)["ungraded"] = True
    fail(cell, reason)


def mark_test(notebook: Notebook, test: Cell, reply: dict[str, Any]) -> None:
    """`reply` is what the kernel sent for the test."""
    name = name_of(test)
    if undone := ", ".join(reply["undone"]):
        text = f"The notebook replaced {undone} in the checking code, which was undone."
        add_note(notebook, "tampering", text, needs_look=True)
    if tampered := ", ".join(reply["tampered"]):
        text = f"{name} has no score, because the answer replaced {tampered} while it ran."
        return leave_ungraded(notebook, test, "tampering", text)
    if result := reply.get("result"):
        if record := result.get(RESULT_MIME):
            result["text/plain"] = str(record["score"] / record["max_score"] * points(test))
        count = test["execution_count"]
        test["outputs"].append(
            Output(output_type="execute_result", data=result, execution_count=count, metadata={})
        )
    try:
        lost_points = score(test) != points(test)
    except ValueError:
        text = f"{name} gave a score above its {points(test):g} points."
        return leave_ungraded(notebook, test, "ungraded", text)
    if lost_points and reply.get("slow"):
        text = f"{name} ran for so long that the answer may have been stopped."
        add_note(notebook, "timeout", text, needs_look=True)
