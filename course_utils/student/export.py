"""Turns the capstone notebook into a program."""

import re
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.cells import grade_id, name_of, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.shapes import Cell
from course_utils.student.work import is_written, shipped_cells

_PLACEHOLDER = re.compile(r"(?m)^ *raise NotImplementedError\(\)")
_ENTRY_POINT = """if __name__ == "__main__":
    import asyncio
    import contextlib
    import sys

    # The one optional argument is the port. Ctrl+C is how a server is meant to stop.
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main(*map(int, sys.argv[1:])))
"""


def marked_code(notebook: Path, mark: str) -> list[str]:
    """The code of each cell whose first line is `mark`. It must be written, and be Python."""
    saved = read_notebook(notebook)
    cells = saved["cells"]
    # An answer that was pasted over the whole cell has lost the mark that its starter had.
    starters = shipped_cells(saved)
    marked_answers = {grade_id(it) for it in starters if grade_id(it) and _has_mark(it, mark)}
    chosen = [it for it in cells if _has_mark(it, mark) or grade_id(it) in marked_answers]
    if not chosen:
        raise CourseError(f"No cell of {notebook} begins with the line {mark}.")
    deleted = sorted(map(str, marked_answers - set(map(grade_id, chosen))))
    faults = [
        *filter(None, map(_fault, chosen)),
        *(f"The answer cell {name} is not in the notebook." for name in deleted),
    ]
    if faults:
        advice = "Finish these, save the notebook, and try again."
        raise CourseError("\n  ".join([f"{notebook} is not ready. {advice}", *faults]))
    return [cell["source"].strip().removeprefix(mark).strip() for cell in chosen]


def _has_mark(cell: Cell, mark: str) -> bool:
    first_line = cell["source"].strip().partition("\n")[0]
    return cell["cell_type"] == "code" and first_line.strip() == mark


def _fault(cell: Cell) -> str | None:
    code = cell["source"].strip()
    name = name_of(cell) if role(cell) else f"The cell that begins {code[:40]!r}"
    if role(cell) == "answer" and (not is_written(cell) or _PLACEHOLDER.search(code)):
        return f"{name} is not written yet."
    try:
        compile(code, "cell", "exec")
    except SyntaxError as error:
        return f"{name} cannot run in a program: {error.msg}, on line {error.lineno}."
    return None


def export_app(notebook: Path, program: Path) -> None:
    """Write the app's cells to a new file."""
    parts = marked_code(notebook, "# App")
    try:
        with program.open("x", encoding="utf-8") as file:
            file.write("\n\n\n".join([*parts, _ENTRY_POINT]))
    except FileExistsError:
        raise CourseError(f"{program} exists. Delete it first, or give another name.") from None
    except OSError as error:
        raise CourseError(f"{program} cannot be written: {error}") from error
