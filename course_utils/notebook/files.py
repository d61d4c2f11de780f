"""Notebook files as plain JSON, which is far quicker than importing nbformat."""

import json
from pathlib import Path
from typing import Any

from course_utils.errors import CourseError
from course_utils.notebook.metadata import about, fingerprint
from course_utils.notebook.shapes import Notebook


def read_notebook(path: Path) -> Notebook:
    """The notebook, with each cell's source as one string, and with metadata everywhere."""
    try:
        notebook = json.loads(path.read_bytes())
        if "worksheets" in notebook:
            notebook = _upgraded(notebook)
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
        for part in [notebook, *notebook["cells"]]:
            if not isinstance(part.get("metadata"), dict):
                part["metadata"] = {}
            for key in ("lgcourse", "nbgrader"):
                if not isinstance(part["metadata"].get(key, {}), dict):
                    del part["metadata"][key]
    except (OSError, ValueError, RecursionError) as error:
        raise CourseError(f"{path} cannot be read as a notebook: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        reason = "it is JSON, but it has no cells as a notebook has them"
        raise CourseError(f"{path} cannot be read as a notebook: {reason}.") from error
    return notebook


def _upgraded(old: dict[str, Any]) -> Any:
    """From format 3 or earlier."""
    import nbformat

    try:
        return nbformat.convert(nbformat.reader.reads(json.dumps(old)), 4)
    except nbformat.ValidationError as error:
        raise ValueError(error.message) from error


def write_notebook(notebook: Notebook, path: Path) -> None:
    """Whole or not at all, so that a full disk cannot cut the file that was there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    draft = path.with_name(f".{path.name}.new")
    try:
        # JSON can hold half of a character, and only as an escape.
        draft.write_bytes(text.encode(errors="backslashreplace"))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def may_hold_work(path: Path) -> bool:
    """False only if there is no such file, or it is a student's copy that nobody has typed in."""
    if not path.exists():
        return False
    try:
        notebook = read_notebook(path)
    except CourseError:
        return True
    return about(notebook).get("fingerprint") != fingerprint(notebook)
