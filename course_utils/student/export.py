"""Turns the capstone notebook into a program."""

from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.files import read_notebook

_MARK = "# App"
_ENTRY_POINT = """if __name__ == "__main__":
    import asyncio
    import contextlib
    import sys

    # The one optional argument is the port. Ctrl+C is how a server is meant to stop.
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main(*map(int, sys.argv[1:])))
"""


def export_app(notebook: Path, program: Path) -> None:
    """Write the cells whose first line is the mark to a new file."""
    cells = [cell for cell in read_notebook(notebook)["cells"] if cell["cell_type"] == "code"]
    split = (cell["source"].strip().partition("\n") for cell in cells)
    parts = [code for first_line, _, code in split if first_line.strip() == _MARK]
    if not parts:
        raise CourseError(f"No cell of {notebook} begins with the line {_MARK}.")
    try:
        with program.open("x", encoding="utf-8") as file:
            file.write("\n\n\n".join([*parts, _ENTRY_POINT]))
    except FileExistsError:
        raise CourseError(f"{program} exists. Delete it first, or give another name.") from None
    except OSError as error:
        raise CourseError(f"{program} cannot be written: {error}") from error
