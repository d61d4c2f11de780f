"""Scores one repaired notebook: a quick run and, if that may have cost points, a thorough one."""

from course_utils.grading.run.demonstrations import Demonstrations
from course_utils.grading.run.doubts import lost_tests, note_doubts, own_errors, things_lacked
from course_utils.grading.run.execution import Execution, NewKernel, cell_name
from course_utils.grading.run.marking import mark, score
from course_utils.notebook.cells import about_cell, role
from course_utils.notebook.metadata import about, add_note, read_notes
from course_utils.notebook.shapes import Notebook


class Scoring:
    """Make one in the main thread, as parsing is not safe in threads. Any thread may run it."""

    def __init__(self, notebook: Notebook, cell_seconds: float, notebook_seconds: float) -> None:
        self._notebook = notebook
        self._execution = Execution(notebook, cell_seconds, notebook_seconds)
        self._demonstrations = Demonstrations(self._execution.cells)
        self._repairs = list(read_notes(notebook))

    def run(self, new_kernel: NewKernel) -> None:
        skipped = self._demonstrations.skipped
        scores = self._run(new_kernel, skipped, past_any_error=False)
        if skipped and self._may_need_demonstrations():
            scores = self._run(new_kernel, set(), past_any_error=False)
        stopped = self._stopped_cells()
        if stopped and self._run(new_kernel, set(), past_any_error=True) != scores:
            text = (
                f"{'. '.join(stopped[:3])}. The rest of the cell was run, which changed the score. "
                "That is right only if the line works on the student's computer."
            )
            add_note(self._notebook, "raised", text, needs_look=True)
        note_doubts(self._notebook, self._execution)

    def _run(
        self, new_kernel: NewKernel, skipped: set[str], past_any_error: bool
    ) -> list[float | None]:
        about(self._notebook)["notes"] = list(self._repairs)
        self._execution.run(new_kernel, skipped, past_any_error)
        mark(self._notebook, self._execution)
        return [score(it) for it in self._execution.cells if role(it) == "test"]

    def _may_need_demonstrations(self) -> bool:
        execution = self._execution
        errors = [it["output"] for reply in execution.replies.values() for it in reply["raised"]]
        lost = lost_tests(execution)
        return any(error["ename"] == "NameError" for error in errors) or (
            bool(lost)
            and bool(
                self._demonstrations.may_change_a_variable
                or own_errors(execution)
                or any(things_lacked(test, execution) for test in lost)
            )
        )

    def _stopped_cells(self) -> list[str]:
        """If points were lost: the errors that ended a cell early, and may not happen at home."""
        return [
            f"{cell_name(self._notebook, cell)} raised {error['ename']}: {error['evalue']:.200}"
            for cell, raised in own_errors(self._execution)
            if not (raised["is_last"] or raised["may_work_at_home"])
            if (error := raised["output"])["ename"]
            not in about_cell(cell).get("errors_at_home", [])
            if lost_tests(self._execution)
        ]
