"""What a student has done in one notebook."""

import hashlib

from course_utils.notebook.cells import grade_id, nbgrader_fields, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import about
from course_utils.notebook.results import saved_results
from course_utils.notebook.shapes import Cell, Notebook, SavedResult
from course_utils.paths import NOTEBOOKS, lessons_in


def is_written(answer: Cell) -> bool:
    """Whether an answer cell differs from its starter, of which nbgrader has left a checksum."""
    fields = nbgrader_fields(answer)
    flags = (fields.get("grade", False), True, False)  # grade, solution and locked
    parts = (answer["source"], answer["cell_type"], *flags, grade_id(answer))
    digest = hashlib.md5("".join(map(str, parts)).encode(errors="replace"), usedforsecurity=False)
    return bool(answer["source"].strip()) and digest.hexdigest() != fields.get("checksum")


def shipped_cells(notebook: Notebook) -> list[Cell]:
    """The cells that it began with, if it is a lesson of this very version of the package."""
    stamp = about(notebook)
    named = (path for path in lessons_in(NOTEBOOKS) if path.stem == stamp.get("lesson"))
    for shipped in map(read_notebook, named):
        if about(shipped).get("fingerprint") == stamp.get("fingerprint"):
            return shipped["cells"]
    return []


def _results(notebook: Notebook) -> dict[str, SavedResult]:
    """An exercise's own check cell decides. If that has no result, the copy that ran last does."""
    ranked = [
        ((cell.get("id") == f"{it['exercise']}-check", cell.get("execution_count") or 0), it)
        for cell in notebook["cells"]
        for it in saved_results(cell)
    ]
    return {it["exercise"]: it for _, it in sorted(ranked, key=lambda pair: pair[0])}


def shares(notebook: Notebook) -> dict[str, float]:
    """From 0 to 1, for each attempted exercise: its last result, even if that output is gone."""
    earned = dict(about(notebook).get("earlier_shares", {}))
    for exercise, result in _results(notebook).items():
        earned[exercise] = result["score"] / (result["max_score"] or 1)
        if result["status"] == "not_attempted":
            del earned[exercise]
    return {exercise: float(share) for exercise, share in earned.items()}


def not_run(notebook: Notebook) -> list[str]:
    """The exercises that have an answer, and no result from their check."""
    results = _results(notebook)
    answers = (cell for cell in notebook["cells"] if role(cell) == "answer" and is_written(cell))
    return [id_ for cell in answers if (id_ := grade_id(cell)) and id_ not in results]


def keep_shares(earlier: Notebook, notebook: Notebook) -> None:
    """Record the results that `earlier` has and `notebook` has lost."""
    results = _results(notebook)
    lost = {id_: share for id_, share in shares(earlier).items() if id_ not in results}
    about(notebook).pop("earlier_shares", None)
    if lost:
        about(notebook)["earlier_shares"] = lost
