"""The files in a student's folder, and which of them are notebooks."""

import re
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.grading.repair.pieces import Piece, piece_of
from course_utils.notebook.cells import nbgrader_fields, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import about
from course_utils.notebook.shapes import Notebook

_MOST_FILE_BYTES = 100 * 2**20
_MOST_CELLS = 2000
_MOST_TYPED_CHARACTERS = 2**20
_SCRIPTS_CELL = re.compile(r"(?m)^# (?:In\[[\d ]*\]:|%%.*)$")


def files_in(folder: Path) -> list[Path]:
    """Leaving out hidden files, such as .env, and links, which could point at anything."""
    found = []
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if not (path.name.startswith((".", "__MACOSX")) or path.is_symlink()):
            found += [path] if path.is_file() else files_in(path)
    return found


def is_notebook(path: Path) -> bool:
    """By its name, which a browser may have made x.ipynb.txt, or else by its content."""
    if ".ipynb" in path.name.lower():
        return True
    with path.open("rb") as file:
        is_json = file.read(16).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        return is_json and b'"cell_type"' in file.read(_MOST_FILE_BYTES)


def read_submitted(path: Path) -> Notebook:
    if path.stat().st_size > _MOST_FILE_BYTES:
        raise CourseError(f"{path} is larger than {_MOST_FILE_BYTES // 2**20} MB.")
    try:
        return read_notebook(path)
    except CourseError as error:
        if isinstance(error.__cause__, OSError):
            raise error.__cause__ from None  # The machine's fault, and not the file's.
        raise


def pieces_in(notebook: Notebook, path: Path) -> list[Piece]:
    return _within_limits(list(map(piece_of, notebook["cells"][: _MOST_CELLS + 1])), path)


def pieces_in_script(path: Path) -> list[Piece]:
    """Of a notebook that was exported as Python."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        sources = _SCRIPTS_CELL.split(file.read(2 * _MOST_TYPED_CHARACTERS))
    return _within_limits([Piece("code", source.strip("\n")) for source in sources], path)


def _within_limits(pieces: list[Piece], path: Path) -> list[Piece]:
    if len(pieces) > _MOST_CELLS or sum(len(it.source) for it in pieces) > _MOST_TYPED_CHARACTERS:
        raise CourseError(f"{path} has more than {_MOST_CELLS} cells or 1 MB of text in them.")
    return pieces


def is_solved(notebook: Notebook) -> bool:
    """Whether it is an author's notebook. Releasing one adds checksums and a fingerprint."""
    answers = [cell for cell in notebook["cells"] if role(cell) == "answer"]
    is_released = any("checksum" in nbgrader_fields(cell) for cell in answers)
    return bool(answers) and not is_released and "fingerprint" not in about(notebook)
