"""Tells a learner how to go on when cells that they need have not run."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from IPython.display import clear_output, display

from course_utils.errors import CourseError
from course_utils.notebook.files import read_notebook
from course_utils.notebook.statements import names_bound

_RUN_ABOVE = (
    "**`{name}` comes from a cell above, which has not run in this kernel.** A new kernel knows "
    "nothing, even where the page shows outputs. Select this cell, choose **Run → Run All Above "
    "Selected Cell**, then run this cell again."
)
_STOPPED = (
    "**The error above stopped the run, so the cells from here on have not run.** Fix or delete "
    "the cell that failed. Then select it, or this one, and choose **Run → Run Selected Cell and "
    "All Below**."
)


class Resuming:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._has_told_of_stop = False

    def install(self) -> None:
        self._shell.events.register("post_run_cell", self._after_cell)
        kernel = getattr(self._shell, "kernel", None)
        # ipykernel has no event for the cells that it drops after an error.
        if drop := getattr(kernel, "_send_abort_reply", None):

            def tell_and_drop(*request: Any) -> None:
                if not self._has_told_of_stop:
                    self._has_told_of_stop = True
                    _tell(_STOPPED)
                drop(*request)

            setattr(kernel, drop.__name__, tell_and_drop)

    def _after_cell(self, result: Any) -> None:
        self._has_told_of_stop = False
        if result is None:
            return
        # A check catches the NameError that an answer raises, and quotes it.
        verdicts = result.result.verdicts if type(result.result).__name__ == "CheckResult" else []
        raised = [verdict.rows.get("raised", "") for verdict in verdicts]
        if isinstance(error := result.error_in_exec, NameError):
            raised.append(f"NameError: {error}")
        missing = set(re.findall(r"NameError: name '(\w+)'", " ".join(raised)))
        if missing and (skipped := missing & self._names_above(result.info)):
            if verdicts:  # That result says nothing of the answer, so it must not be saved.
                clear_output()
                print("○ Not checked.", file=sys.stderr, flush=True)
            _tell(_RUN_ABOVE.format(name=min(skipped)))

    def _names_above(self, running: Any) -> set[str]:
        """What the saved notebook defines above the running cell, which may not be saved yet."""
        in_vs_code = self._shell.user_ns.get("__vsc_ipynb_file__", "")
        try:
            notebook = read_notebook(Path(in_vs_code or os.environ.get("JPY_SESSION_NAME", "")))
        except CourseError:
            return set()
        names: set[str] = set()
        for cell in notebook["cells"]:
            if running.cell_id == cell.get("id", "") or running.raw_cell == cell["source"]:
                break
            if cell["cell_type"] == "code":
                names |= names_bound(cell["source"])
        return names


def _tell(markdown: str) -> None:
    display({"text/markdown": markdown, "text/plain": markdown.replace("**", "")}, raw=True)
