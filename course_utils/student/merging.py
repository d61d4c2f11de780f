"""Moves a student's work into another version of the lesson."""

from collections import defaultdict
from uuid import uuid4

from course_utils.notebook.cells import grade_id, role
from course_utils.notebook.shapes import Cell, Notebook
from course_utils.student.work import is_written, keep_shares


def carry_over(mine: Notebook, began_with: list[Cell], new: Notebook) -> None:
    """Put the answers, the added cells and the results of `mine` into `new`.

    `began_with` is `mine` before the student typed in it, and is empty if that is not known.
    """
    given = {cell["source"] for cell in began_with}
    cells = new["cells"]
    places = {key: n for n, cell in reversed(list(enumerate(cells))) for key in _keys(cell)}
    taken: set[int] = set()
    added: defaultdict[int, list[Cell]] = defaultdict(list)
    place = -1
    for cell in mine["cells"]:
        free = (places[key] for key in _keys(cell) if key in places and places[key] not in taken)
        if (found := next(free, None)) is not None:
            taken.add(place := found)
            _update(cells[place], cell, given)
        elif _is_students(cell, given):
            added[place].append({**cell, "id": uuid4().hex[:8], "metadata": {}})
    new["cells"] = added[-1] + [it for n, cell in enumerate(cells) for it in [cell, *added[n]]]
    keep_shares(mine, new)


def _keys(cell: Cell) -> list[str]:
    """What a cell is known by, surest first. Starters can share a text, so theirs is no key."""
    text = None if role(cell) == "answer" else cell["source"].strip()
    return [key for key in (grade_id(cell), cell.get("id"), text) if key]


def _is_students(cell: Cell, given: set[str]) -> bool:
    if role(cell):
        return role(cell) == "answer" and is_written(cell)
    return bool(cell["source"].strip()) and cell["source"] not in given


def _update(new: Cell, mine: Cell, given: set[str]) -> None:
    """An answer is the student's. So is an edit to a cell that the instructor did not change."""
    may_change = role(new) == "answer" or (not role(new) and new["source"] in given)
    if may_change and _is_students(mine, given):
        new["source"] = mine["source"]
    if new["source"] == mine["source"] and "outputs" in new and "outputs" in mine:
        new["outputs"], new["execution_count"] = mine["outputs"], mine.get("execution_count")
