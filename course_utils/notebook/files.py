"""Notebook files as plain JSON, which is far quicker than importing nbformat."""

import json
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.notebook.metadata import about, fingerprint
from course_utils.notebook.shapes import Notebook


def read_notebook(path: Path) -> Notebook:
    """The notebook, with each cell's source as one string, and with metadata everywhere."""
    try:
        notebook = json.loads(path.read_text(encoding="utf-8-sig"))
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
        for part in [notebook, *notebook["cells"]]:
            if not isinstance(part.get("metadata"), dict):
                part["metadata"] = {}
            for key in ("lgcourse", "nbgrader"):
                if not isinstance(part["metadata"].get(key, {}), dict):
                    del part["metadata"][key]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CourseError(f"{path} cannot be read as a notebook: {error}") from error
    return notebook


def may_hold_work(path: Path) -> bool:
    """False only if there is no such file, or it is a student's copy that nobody has typed in."""
    if not path.exists():
        return False
    try:
        notebook = read_notebook(path)
    except CourseError:
        return True
    return about(notebook).get("fingerprint") != fingerprint(notebook)
