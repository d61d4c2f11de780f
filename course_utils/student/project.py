"""Turns lesson 24's notebook into a project that does not need the course."""

import ast
import os
import secrets
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.files import read_notebook
from course_utils.notebook.statements import names_bound, names_read
from course_utils.paths import PACKAGE
from course_utils.student.export import marked_code

TEMPLATE = PACKAGE / "scaffold" / "project_template"
_MARK, _BUILDER = "# App", "build_help_desk"


def write_project(notebook: Path, folder: Path) -> list[Path]:
    """Write the files that `folder` lacks. Returns those that it has with other contents."""
    program = "\n\n\n".join(marked_code(notebook, _MARK)) + "\n"
    if faults := list(_faults(program, notebook)):
        raise CourseError("\n  ".join([f"{notebook} is not ready.", *faults]))
    files = {
        folder / path.relative_to(TEMPLATE): path.read_text(encoding="utf-8")
        for path in sorted(TEMPLATE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    files[folder / "desk" / "agent.py"] = program
    try:
        _write_new(folder / ".env", _with_tokens(files[folder / ".env.example"]), mode=0o600)
        kept = [path for path, text in files.items() if not _write_new(path, text)]
        return [it for it in kept if it.read_text(encoding="utf-8", errors="replace") != files[it]]
    except OSError as error:
        raise CourseError(f"{folder} cannot be written: {error}") from error


def _faults(program: str, notebook: Path) -> Iterator[str]:
    defined = names_bound(program)
    if _BUILDER not in defined:
        yield f"No {_MARK} cell defines {_BUILDER}. Is this the notebook of lesson 24?"
    for node in ast.walk(ast.parse(program)):
        if isinstance(node, ast.Import | ast.ImportFrom) and "course_utils" in ast.unparse(node):
            yield f"The project cannot use the course. Move this line out: {ast.unparse(node)}"
    cells = [it["source"] for it in read_notebook(notebook)["cells"] if it["cell_type"] == "code"]
    for name in sorted(set().union(*map(names_bound, cells)) & names_read(program) - defined):
        yield f"The app uses {name}, but no {_MARK} cell defines or imports it."


def _with_tokens(settings: str) -> str:
    lines = settings.splitlines()
    tokens = (it + secrets.token_urlsafe() * it.startswith("DESK_TOKEN_") for it in lines)
    return "\n".join(tokens) + "\n"


def _write_new(path: Path, text: str, mode: int = 0o666) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "x", encoding="utf-8", opener=partial(os.open, mode=mode)) as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
