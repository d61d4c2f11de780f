"""Runs a repaired notebook, and gives each test cell the outputs that nbgrader scores."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import nbformat
from nbgrader.utils import determine_grade

from course_utils.grading.demonstrations import is_demonstration, needless_statements
from course_utils.grading.kernel.launcher import Kernel, KernelLost
from course_utils.grading.lesson import Lesson, is_graded, points, role
from course_utils.grading.notes import Kind, add_note
from course_utils.grading.statements import statements_of
from course_utils.notebook_files import RESULT_MIME, Cell, Notebook, grade_id

NewKernel = Callable[[], AbstractContextManager[Kernel]]

_MOST_KERNELS = 20
_SLOW_CHECK_SECONDS = 3
_DENIED = re.compile(r"Permission denied|Operation not permitted")


def leave_ungraded(cell: Cell, reason: str) -> None:
    """The gradebook gets no score for this cell, and asks for manual grading."""
    cell["metadata"]["lgcourse"] = {"ungraded": True}
    fail(cell, reason)


def is_ungraded(cell: Cell) -> bool:
    return bool(cell["metadata"].get("lgcourse", {}).get("ungraded"))


def fail(cell: Cell, reason: str) -> None:
    # Without an error among its outputs, nbgrader would give a test full marks.
    if cell["cell_type"] == "code":
        error = {"ename": "NotGraded", "evalue": reason, "traceback": [reason]}
        cell["outputs"] = [{"output_type": "error", **error}]


def score(cell: Cell) -> float | None:
    return None if is_ungraded(cell) else determine_grade(nbformat.from_dict(cell))[0]


@dataclass
class Execution:
    """Making one parses the student's code, which is not safe in threads. `run` is."""

    notebook: Notebook
    lesson: Lesson
    cell_seconds: float
    notebook_seconds: float
    _replies: dict[str, dict[str, Any]] = field(default_factory=dict)
    _fatal_statements: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    _fatal_cells: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        cells = [cell for cell in self.notebook["cells"] if cell["cell_type"] == "code"]
        self._cells = cells[: max((n + 1 for n, it in enumerate(cells) if role(it)), default=0)]
        self._tests = [cell for cell in self._cells if role(cell) == "test"]
        self._needless = needless_statements(self._cells, self.lesson)
        self._statements = {cell["id"]: statements_of(cell["source"]) for cell in self._cells}

    def run(self, new_kernel: NewKernel) -> None:
        deadline = time.monotonic() + self.notebook_seconds
        self._run_past_crashes(new_kernel, deadline)
        if self._missed_a_demonstration():
            self._needless, self._replies = {}, {}
            self._run_past_crashes(new_kernel, deadline)
        for count, cell in enumerate(self._cells, 1):
            if reply := self._replies.get(cell["id"]):
                cell["execution_count"] = count
                cell["outputs"] = reply["outputs"] + [reply[it] for it in ["error"] if it in reply]
            if role(cell) == "test":
                self._score(cell, reply)
        self._note_denials()

    def _run_past_crashes(self, new_kernel: NewKernel, deadline: float) -> None:
        """After a crash, start again in a new kernel without the statement that caused it."""
        for _ in range(_MOST_KERNELS):
            with new_kernel() as kernel:
                for cell in filter(self._is_due, self._cells):
                    if (seconds := deadline - time.monotonic()) <= 0:
                        return
                    if not self._run_cell(kernel, cell, min(seconds, self.cell_seconds)):
                        break
                else:
                    return

    def _run_cell(self, kernel: Kernel, cell: Cell, seconds: float) -> bool:
        """Returns whether the kernel is fit for the next cell."""
        skip = self._needless.get(cell["id"], set()) | self._fatal_statements[cell["id"]]
        start = time.monotonic()
        try:
            self._replies[cell["id"]] = kernel.run(
                cell["source"], skip, role(cell) == "test", seconds
            )
        except KernelLost as loss:
            self._set_aside(cell, loss)
            return False
        # A slow check may have given up on a thread that still runs, and would slow the next one.
        return self._is_due(cell) or time.monotonic() - start < _SLOW_CHECK_SECONDS

    def _is_due(self, cell: Cell) -> bool:
        is_checked = RESULT_MIME in self._replies.get(cell["id"], {}).get("result", {})
        is_needless = len(self._needless.get(cell["id"], ())) == len(self._statements[cell["id"]])
        return not (is_checked or is_needless or cell["id"] in self._fatal_cells)

    def _set_aside(self, cell: Cell, loss: KernelLost) -> None:
        kind: Kind = "timeout" if loss.timed_out else "crash"
        what = "ran out of time" if loss.timed_out else "crashed Python"
        if role(cell) == "test" or loss.statement is None:
            self._fatal_cells[cell["id"]] = f"{self._name(cell)} {what}."
            add_note(self.notebook, kind, self._fatal_cells[cell["id"]], needs_look=True)
        else:
            self._fatal_statements[cell["id"]].add(loss.statement)
            text = (
                f"{self._name(cell)} {what} in statement {loss.statement + 1}, which was left out."
            )
            add_note(self.notebook, kind, text, needs_look=True)

    def _name(self, cell: Cell) -> str:
        if role(cell):
            return f"The {role(cell)} cell {grade_id(cell)}"
        return f"Cell {self.notebook['cells'].index(cell) + 1}"

    def _missed_a_demonstration(self) -> bool:
        """Whether something asked for a name or a file that a skipped statement might have made."""
        said = str(list(self._replies.values())).replace("&#x27;", "'").replace("\\", "")
        skipped = {
            name
            for cell_id, numbers in self._needless.items()
            for number in numbers
            for name in self._statements[cell_id][number].binds
        }
        unknown = set(re.findall(r"name '(\w+)' is not defined", said))
        return bool(unknown & skipped or (skipped and "No such file or directory" in said))

    def _score(self, test: Cell, reply: dict[str, Any] | None) -> None:
        name = self._name(test)
        if reply is None:
            reason = f"{name} was not reached: the notebook ran too long or crashed too often."
            if test["id"] not in self._fatal_cells:
                add_note(self.notebook, "ungraded", reason, needs_look=True)
            return leave_ungraded(test, self._fatal_cells.get(test["id"], reason))
        if undone := ", ".join(reply["undone"]):
            text = f"The notebook replaced {undone} in the checking code, which was undone."
            add_note(self.notebook, "tampering", text, needs_look=True)
        if tampered := ", ".join(reply.get("tampered", [])):
            text = f"{name} has no score, because the answer replaced {tampered} while it ran."
            add_note(self.notebook, "tampering", text, needs_look=True)
            return leave_ungraded(test, text)
        if result := reply.get("result"):
            if record := result.get(RESULT_MIME):
                result["text/plain"] = str(record["score"] / record["max_score"] * points(test))
            count = test["execution_count"]
            output = {"data": result, "execution_count": count, "metadata": {}}
            test["outputs"].append({"output_type": "execute_result", **output})
        try:
            score(test)
        except ValueError:
            text = f"{name} gave a score above its {points(test):g} points."
            add_note(self.notebook, "ungraded", text, needs_look=True)
            leave_ungraded(test, text)

    def _note_denials(self) -> None:
        """Code that ran at home may be refused here, which matters if points are lost."""
        if all(score(cell) == points(cell) for cell in self._cells if is_graded(cell)):
            return
        for cell in self._cells:
            if _DENIED.search(str(cell["outputs"])) and not is_demonstration(cell, self.lesson):
                text = f"{self._name(cell)} was refused a file, a process or the network."
                add_note(self.notebook, "denied", text, needs_look=True)
