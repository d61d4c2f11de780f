"""Reading saved notebooks as plain JSON, which is far quicker than importing nbformat."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from course_utils.errors import CourseError

RESULT_MIME = "application/vnd.lgcourse.result+json"
# In a solved notebook: the code that the student starts from, commented out.
STARTER_BLOCK = re.compile(r"(?ms)^ *### BEGIN STARTER\n(.*?)^ *### END STARTER\n?")

Notebook = dict[str, Any]
Cell = dict[str, Any]


def read_notebook(path: Path) -> Notebook:
    """The notebook, with each cell's source as one string."""
    try:
        notebook = json.loads(path.read_text(encoding="utf-8-sig"))
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CourseError(f"{path} cannot be read as a notebook: {error}") from error
    return notebook


def grade_id(cell: Cell) -> str | None:
    return cell.get("metadata", {}).get("nbgrader", {}).get("grade_id")


def fingerprint(notebook: Notebook) -> str:
    """A digest of what a person can type. Running a notebook does not change it."""
    typed = [cell["source"] for cell in notebook["cells"] if cell["source"].strip()]
    return hashlib.sha256(json.dumps(typed).encode()).hexdigest()[:16]


def stamped_fingerprint(notebook: Notebook) -> str | None:
    """The fingerprint that a student's copy had when it was generated."""
    return notebook.get("metadata", {}).get("lgcourse", {}).get("fingerprint")


def may_hold_work(path: Path) -> bool:
    """False only if there is no such file, or it is a student's copy that nobody has typed in."""
    if not path.exists():
        return False
    try:
        notebook = read_notebook(path)
    except CourseError:
        return True
    return stamped_fingerprint(notebook) != fingerprint(notebook)
