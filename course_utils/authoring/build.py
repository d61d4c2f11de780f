"""Runs the solved notebooks and regenerates the students' copies."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_utils.authoring.execute import execute, strict_environment
from course_utils.errors import CourseError
from course_utils.grading.release import student_copy
from course_utils.notebook.cells import grade_id
from course_utils.notebook.files import may_hold_work, read_notebook
from course_utils.notebook.results import RESULT_MIME
from course_utils.paths import lessons_in

_WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


def build(root: Path, names: Sequence[str]) -> Iterator[Path]:
    """Build the notebooks whose names start with one of `names`, or all. Yields each copy."""
    solutions = root / "solutions"
    solved = [*lessons_in(solutions), *solutions.glob("index.ipynb")]
    if not solved:
        raise CourseError(f"{solutions} has no lessons. Run this in the course's top folder.")
    for name in names:
        if not any(path.name.startswith(name) for path in solved):
            raise CourseError(f"No notebook in {solutions} has a name that starts with {name!r}.")
    copies = {
        path: root / "notebooks" / path.relative_to(solutions)
        for path in solved
        if path.name.startswith(tuple(names) or "")
    }
    for copy in copies.values():
        _refuse_to_lose(copy)
    for path, copy in copies.items():
        before = read_notebook(path)
        notebook = execute(path, strict_environment())
        _tidy(notebook, path)
        if read_notebook(path) != before:
            raise CourseError(f"{path} was saved while it was being built. Build it again.")
        _write(notebook, path)
        _refuse_to_lose(copy)
        _write(student_copy(path), copy)
        yield copy


def _refuse_to_lose(copy: Path) -> None:
    if may_hold_work(copy):
        raise CourseError(
            f"{copy} has been edited, so it may hold someone's work. "
            "Move it away or delete it, then build again."
        )


def _tidy(notebook: NotebookNode, path: Path) -> None:
    # The rest of language_info names the author's Python, and would change with each author.
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        cell.id = grade_id(cell) or cell.id  # Some editors drop metadata, and keep this.
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            # With no kernel behind it a widget is blank; without this, its static form shows.
            data.pop(_WIDGET_MIME, None)
            result = data.get(RESULT_MIME)
            if result and cell.metadata.get("nbgrader", {}).get("grade"):
                if result["status"] != "passed":
                    faults = [it["diagnosis"] for it in result["criteria"] if it["diagnosis"]]
                    raise CourseError(
                        f"In {path}, the answer to {result['exercise']} fails: {' '.join(faults)}"
                    )
                _fill_in_points(cell, result["max_score"])


def _fill_in_points(cell: NotebookNode, points: float) -> None:
    """A check's cell is worth what its criteria add up to, unless someone typed another number."""
    if cell.metadata.nbgrader.points in (0, cell.metadata.get("criteria_points")):
        cell.metadata.nbgrader.points = int(points)
    cell.metadata.criteria_points = int(points)


def _write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.part")
    unfinished.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
    unfinished.replace(path)
