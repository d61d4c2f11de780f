"""Runs a repaired notebook, going past whatever crashes or hangs."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import psutil

from course_utils.grading.lesson import Lesson
from course_utils.grading.run.demonstrations import is_demonstration, needless_statements
from course_utils.grading.run.kernel.launcher import Kernel, KernelLost
from course_utils.grading.run.marking import leave_ungraded, mark_test, score
from course_utils.notebook.cells import is_graded, name_of, points, role
from course_utils.notebook.metadata import add_note
from course_utils.notebook.results import RESULT_MIME
from course_utils.notebook.shapes import Cell, Notebook, NoteKind
from course_utils.notebook.statements import statements_of

NewKernel = Callable[[], AbstractContextManager[Kernel]]

_MOST_KERNELS = 20
_MOST_SLOWDOWN = 10
_DENIED = re.compile(r"Permission denied|Operation not permitted")


def slowdown() -> float:
    """How many times longer work takes on this machine just now, because it is busy."""
    return min(max(1.0, psutil.getloadavg()[0] / (os.cpu_count() or 1)), _MOST_SLOWDOWN)


class Execution:
    """Make one in the main thread, as parsing is not safe in threads. Any thread may run it."""

    def __init__(
        self, notebook: Notebook, lesson: Lesson, cell_seconds: float, notebook_seconds: float
    ) -> None:
        self._notebook, self._lesson = notebook, lesson
        self._cell_seconds, self._seconds_left = cell_seconds, notebook_seconds
        cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        self._cells = cells[: max((n + 1 for n, it in enumerate(cells) if role(it)), default=0)]
        # These are all by cell id.
        self._statements = {cell["id"]: statements_of(cell["source"]) for cell in self._cells}
        self._needless = needless_statements(self._cells, lesson)
        self._replies: dict[str, dict[str, Any]] = {}
        self._fatal_statements: dict[str, set[int]] = defaultdict(set)
        self._fatal_cells: dict[str, tuple[NoteKind, str]] = {}

    def run(self, new_kernel: NewKernel) -> None:
        self._run_past_crashes(new_kernel)
        if self._missed_a_demonstration():
            self._needless, self._replies = {}, {}
            self._run_past_crashes(new_kernel)
        for count, cell in enumerate(self._cells, 1):
            if reply := self._replies.get(cell["id"]):
                cell["execution_count"] = count
                cell["outputs"] = reply["outputs"] + ([reply["error"]] if "error" in reply else [])
            if role(cell) == "test" and reply:
                mark_test(self._notebook, cell, reply)
            elif role(cell) == "test":
                text = f"{name_of(cell)} was not reached, for too many crashes or too much time."
                cause = self._fatal_cells.get(cell["id"], ("ungraded", text))
                leave_ungraded(self._notebook, cell, *cause)
        self._note_denials()

    def _run_past_crashes(self, new_kernel: NewKernel) -> None:
        """After a crash, start again in a new kernel without the statement that caused it."""
        for _ in range(_MOST_KERNELS):
            with new_kernel() as kernel:
                due = filter(self._is_due, self._cells)
                if all(self._seconds_left <= 0 or self._run_cell(kernel, it) for it in due):
                    return

    def _run_cell(self, kernel: Kernel, cell: Cell) -> bool:
        """Returns whether the kernel is fit for the next cell."""
        skip = self._needless.get(cell["id"], set()) | self._fatal_statements[cell["id"]]
        slower, start = slowdown(), time.monotonic()
        try:
            reply = self._replies[cell["id"]] = kernel.run(
                min(self._seconds_left, self._cell_seconds) * slower,
                source=cell["source"],
                skip=list(skip),
                is_test=role(cell) == "test",
                slowdown=slower,
            )
        except KernelLost as loss:
            self._set_aside(cell, loss)
            return False
        finally:
            self._seconds_left -= (time.monotonic() - start) / slower
        # A slow check may have given up on a thread that still runs, and would slow the next one.
        return not reply.get("slow")

    def _is_due(self, cell: Cell) -> bool:
        is_checked = RESULT_MIME in self._replies.get(cell["id"], {}).get("result", {})
        is_needless = self._needless.get(cell["id"]) == set(
            range(len(self._statements[cell["id"]]))
        )
        return not (is_checked or is_needless or cell["id"] in self._fatal_cells)

    def _set_aside(self, cell: Cell, loss: KernelLost) -> None:
        kind: NoteKind = "timeout" if loss.timed_out else "crash"
        text = f"{self._name(cell)} {'ran out of time' if loss.timed_out else 'crashed Python'}."
        if role(cell) == "test" or loss.statement is None:
            self._fatal_cells[cell["id"]] = kind, text
        else:
            self._fatal_statements[cell["id"]].add(loss.statement)
            text += f" The notebook was run without that cell's statement {loss.statement + 1}."
        add_note(self._notebook, kind, text, needs_look=True)

    def _name(self, cell: Cell) -> str:
        return name_of(cell) if role(cell) else f"Cell {self._notebook['cells'].index(cell) + 1}"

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
        return bool(unknown & skipped or (self._needless and "No such file or directory" in said))

    def _note_denials(self) -> None:
        """Code that ran at home may be refused here, which matters if points are lost."""
        if all(score(cell) == points(cell) for cell in self._cells if is_graded(cell)):
            return
        for cell in self._cells:
            if _DENIED.search(str(cell["outputs"])) and not is_demonstration(cell, self._lesson):
                text = f"{self._name(cell)} was refused a file, a process or the network."
                add_note(self._notebook, "denied", text, needs_look=True)
