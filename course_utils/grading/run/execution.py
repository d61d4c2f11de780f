"""Runs a repaired notebook from top to bottom, going past whatever crashes or hangs."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Container
from contextlib import AbstractContextManager, suppress

import psutil

from course_utils.grading.lesson import checked_exercise, visible_source
from course_utils.grading.run.kernel.launcher import Kernel, KernelLost
from course_utils.grading.run.kernel.messages import Judgement, Reply, Request
from course_utils.notebook.cells import about_cell, name_of, role
from course_utils.notebook.results import RESULT_MIME
from course_utils.notebook.shapes import Cell, Note, Notebook, NoteKind

NewKernel = Callable[[], AbstractContextManager[Kernel]]

_MOST_KERNELS = 20
_MOST_SLOWDOWN = 10


def slowdown() -> float:
    """How many times longer work takes on this machine just now, because it is busy."""
    return min(max(1.0, psutil.getloadavg()[0] / (os.cpu_count() or 1)), _MOST_SLOWDOWN)


def cell_name(notebook: Notebook, cell: Cell) -> str:
    return name_of(cell) if role(cell) else f"Cell {notebook['cells'].index(cell) + 1}"


def _score(judgement: Judgement) -> float:
    return judgement["bundle"][RESULT_MIME]["score"]


class Execution:
    def __init__(self, notebook: Notebook, cell_seconds: float, notebook_seconds: float) -> None:
        self._notebook = notebook
        self._cell_seconds, self._seconds_left = cell_seconds, notebook_seconds
        cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        ends = (n + 1 for n, it in enumerate(cells) if role(it) or about_cell(it).get("by_student"))
        self.cells = cells[: max(ends, default=0)]
        self.losses: list[Note] = []
        # These are all by cell id.
        self.replies: dict[str, Reply] = {}
        self.fatal_cells: dict[str, Note] = {}
        self._fatal_lines: dict[str, list[int]] = defaultdict(list)

    def run(self, new_kernel: NewKernel, skipped: Container[str], past_any_error: bool) -> None:
        """After a crash, start again in a new kernel without the statement that caused it."""
        self.replies, self._past_any_error = {}, past_any_error
        for _ in range(_MOST_KERNELS):
            with new_kernel() as kernel:
                due = (it for it in self.cells if it["id"] not in skipped and self._is_due(it))
                if all(self._seconds_left <= 0 or self._run_cell(kernel, it) for it in due):
                    return self._ask_for_evidence(kernel)

    def _ask_for_evidence(self, kernel: Kernel) -> None:
        """A kernel's own guards can be turned off, so it is also sent a test that must earn 0."""
        earned = [
            (reply, exercise)
            for reply in self.replies.values()
            for exercise, judgement in reply["judgements"].items()
            if _score(judgement)
        ]
        if not earned:
            return
        source = f'check("{earned[0][1]}", lambda *_, **__: None)'
        request = Request(
            source=source,
            visible_source=source,
            is_test=True,
            skipped_lines=[],
            past_any_error=False,
            errors_at_home=[],
        )
        with suppress(KernelLost):
            control = kernel.run(request, self._cell_seconds * slowdown())
            if "judgement" in control and _score(control["judgement"]):
                for reply, _ in earned:
                    reply["tampered"] = reply["tampered"] or ["a known wrong answer passed too"]

    def _run_cell(self, kernel: Kernel, cell: Cell) -> bool:
        """Returns whether the kernel is fit for the next cell."""
        slower, start = slowdown(), time.monotonic()
        request = Request(
            source=cell["source"],
            visible_source=visible_source(cell),
            is_test=role(cell) == "test",
            skipped_lines=self._fatal_lines[cell["id"]],
            past_any_error=self._past_any_error and "by_student" in about_cell(cell),
            errors_at_home=about_cell(cell).get("errors_at_home", []),
        )
        try:
            reply = kernel.run(request, min(self._seconds_left, self._cell_seconds) * slower)
        except KernelLost as loss:
            self._set_aside(cell, loss)
            return False
        finally:
            self._seconds_left -= (time.monotonic() - start) / slower
        self.replies[cell["id"]] = reply
        # A slow check may have given up on a thread that still runs, and would slow the next one.
        return not ("judgement" in reply and reply["judgement"]["is_slow"])

    def _is_due(self, cell: Cell) -> bool:
        if cell["id"] in self.fatal_cells or "judgement" in self.replies.get(cell["id"], {}):
            return False
        # A check that the student did not leave here stands in only until they have made one.
        return not (about_cell(cell).get("put_back") and self.checks_of(cell))

    def checks_of(self, test: Cell) -> list[tuple[Cell, Judgement]]:
        """The checks of this test's exercise that the student's notebook made, in its order."""
        exercise = checked_exercise(test) or ""
        tests = [it for it in self.cells if role(it) == "test"]
        if list(map(checked_exercise, tests)).count(exercise) != 1:
            return []  # Nothing tells which of the tests a student's check stands for.
        return [
            (cell, reply["judgements"][exercise])
            for cell in self.cells
            if (reply := self.replies.get(cell["id"])) and exercise in reply["judgements"]
            if about_cell(cell).get("by_student")
            or (cell is test and not about_cell(cell).get("put_back"))
        ]

    def _set_aside(self, cell: Cell, loss: KernelLost) -> None:
        kind: NoteKind = "timeout" if loss.timed_out else "crash"
        fate = "ran out of time" if loss.timed_out else "crashed Python"
        note = Note(kind=kind, text=f"{cell_name(self._notebook, cell)} {fate}.", needs_look=True)
        if role(cell) == "test" or loss.line is None:
            self.fatal_cells[cell["id"]] = note
        else:
            self._fatal_lines[cell["id"]].append(loss.line)
            note["text"] += f" The notebook was run without the statement on its line {loss.line}."
        self.losses.append(note)
