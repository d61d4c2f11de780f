"""Gives each test cell the outputs from which nbgrader reads its score."""

from typing import Any

import nbformat
from nbgrader.utils import determine_grade

from course_utils.grading.lesson import checked_exercise
from course_utils.grading.run.execution import Execution, cell_name
from course_utils.grading.run.kernel.messages import Judgement, Reply
from course_utils.notebook.cells import about_cell, name_of, points, role
from course_utils.notebook.metadata import add_note
from course_utils.notebook.results import RESULT_MIME, saved_results
from course_utils.notebook.shapes import Cell, Notebook, NoteKind, Output


def score(cell: Cell) -> float | None:
    """None if it needs manual grading."""
    if about_cell(cell).get("ungraded"):
        return None
    return determine_grade(nbformat.from_dict(cell))[0]


def fail(cell: Cell, reason: str, error: str = "NotGraded") -> None:
    # Without an error among its outputs, nbgrader would give a test full marks.
    if cell["cell_type"] == "code":
        cell["outputs"] = [
            Output(output_type="error", ename=error, evalue=reason, traceback=[reason])
        ]


def leave_ungraded(notebook: Notebook, cell: Cell, kind: NoteKind, reason: str) -> None:
    add_note(notebook, kind, reason, needs_look=True)
    about_cell(cell)["ungraded"] = True
    fail(cell, reason)


def deciding_check(test: Cell, execution: Execution) -> tuple[Cell, Judgement | None]:
    """The student's last check of the exercise. Failing that, the test and what it ended on."""
    checks, position = execution.checks_of(test), execution.cells.index
    reply = execution.replies.get(test["id"])
    is_lost = not (reply or about_cell(test).get("put_back"))  # to a crash, or to the time
    if checks and not (is_lost and position(checks[-1][0]) < position(test)):
        return checks[-1]
    return test, reply.get("judgement") if reply else None


def mark(notebook: Notebook, execution: Execution) -> None:
    for note in execution.losses:
        add_note(notebook, note["kind"], note["text"], needs_look=True)
    for count, cell in enumerate(execution.cells, 1):
        cell["execution_count"], cell["outputs"] = None, []
        if reply := execution.replies.get(cell["id"]):
            cell["execution_count"] = count
            cell["outputs"] = reply["outputs"] + [it["output"] for it in reply["raised"]]
    for test in (it for it in execution.cells if role(it) == "test"):
        about_cell(test).pop("ungraded", None)
        _mark_test(notebook, test, execution)
    if not all(_is_well_formed(it) for cell in execution.cells for it in cell["outputs"]):
        raise ValueError("The kernel sent something that is no output.")


def _is_well_formed(output: Any) -> bool:
    """A forged one must not stop the reports of the whole class."""
    match output:
        case {"output_type": "stream", "name": "stdout", "text": str()}:
            return True
        case {"output_type": "error", "ename": str(), "evalue": str(), "traceback": [*lines]}:
            return all(isinstance(line, str) for line in lines)
        case {"output_type": "display_data" | "execute_result", "data": dict(data), "metadata": {}}:
            return all(isinstance(it, str) or kind == RESULT_MIME for kind, it in data.items())
    return False


def _mark_test(notebook: Notebook, test: Cell, execution: Execution) -> None:
    name = name_of(test)
    cell, judgement = deciding_check(test, execution)
    if not (reply := execution.replies.get(cell["id"])):
        if fatal := execution.fatal_cells.get(test["id"]):
            return leave_ungraded(notebook, test, fatal["kind"], fatal["text"])
        text = f"{name} was not reached, for too many crashes or too much time."
        return leave_ungraded(notebook, test, "ungraded", text)
    if evidence := ", and ".join(reply["tampered"][:5]):
        return leave_ungraded(notebook, test, "tampering", f"{name} has no score: {evidence}.")
    if cell is not test:
        test["outputs"] = []
        text = f"{cell_name(notebook, cell)} made the last check of {checked_exercise(test)}"
        add_note(notebook, "repair", f"{text}, so that one counts.")
    if judgement:
        data = dict(judgement["bundle"])
        _end_on(test, data)
        [result] = saved_results({**test, "outputs": test["outputs"][-1:]})
        data["text/plain"] = str(result["score"] / result["max_score"] * points(test))
    elif "text" in reply:
        _end_on_value(notebook, test, reply)


def _end_on_value(notebook: Notebook, test: Cell, reply: Reply) -> None:
    """nbgrader gives full marks for whatever it cannot read as a share of the points."""
    text, number = reply["text"], reply.get("number")
    if number is None or text in ("True", "np.True_"):
        _end_on(test, {"text/plain": text or "''"})
    elif 0 <= number <= points(test) and text not in ("False", "np.False_"):
        _end_on(test, {"text/plain": str(number)})
    else:
        why = f"ended on {text:.20}, which is not a score from 0 to {points(test):g}"
        leave_ungraded(notebook, test, "ungraded", f"{name_of(test)} {why}.")


def _end_on(test: Cell, data: dict[str, str]) -> None:
    count = test["execution_count"]
    test["outputs"].append(
        Output(output_type="execute_result", data=data, execution_count=count, metadata={})
    )
