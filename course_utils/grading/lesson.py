"""A lesson as the instructor released it: what submissions are repaired against."""

import re
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.api import Notebook as RecordedNotebook
from nbgrader.coursedir import CourseDirectory

from course_utils.errors import CourseError
from course_utils.notebook.cells import about_cell, grade_id, nbgrader_fields, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import fingerprint
from course_utils.notebook.shapes import Cell, Notebook
from course_utils.notebook.statements import names_bound, names_read

_CHECK = re.compile(r"""check\(\s*["'](\w+)["'],\s*[(\[]?[\w.,\s]+[)\]]?\s*\)""")


def checked_exercise(test: Cell) -> str | None:
    """The exercise's id, if the cell is no more than `check("id", answer)`."""
    return match[1] if (match := _CHECK.fullmatch(test["source"].strip())) else None


def visible_source(cell: Cell) -> str:
    return about_cell(cell).get("without_hidden_tests", cell["source"])


@dataclass(frozen=True)
class Lesson:
    name: str
    released: Notebook
    # The released cells, with the gradebook's points and with the hidden tests back in.
    cells: list[Cell]
    solved: Notebook | None

    @cached_property
    def solved_fingerprint(self) -> str | None:
        return fingerprint(self.solved) if self.solved else None

    @cached_property
    def answer_names(self) -> dict[int, set[str]]:
        """By an answer's place: what its starter defines and its test uses."""
        found, given = {}, set[str]()
        for origin, cell in enumerate(self.cells):
            if cell["cell_type"] != "code":
                continue
            bound = names_bound(cell["source"])
            if role(cell) == "answer":
                after = takewhile(lambda it: role(it) != "answer", self.cells[origin + 1 :])
                tests = [it for it in after if role(it) == "test"]
                used = names_read(tests[0]["source"]) - {"check"} if tests else set()
                found[origin] = used & bound or used - given
            given |= bound
        return found


def load_lessons(course: CourseDirectory, module: str) -> list[Lesson]:
    release, source = (
        Path(course.format_path(step, ".", module))
        for step in (course.release_directory, course.source_directory)
    )
    with Gradebook(course.db_url, course.course_id) as gradebook:
        recorded = gradebook.find_assignment(module).notebooks
        return [_load(it, release, source) for it in recorded]


def _load(recorded: RecordedNotebook, release: Path, source: Path) -> Lesson:
    path, solved = release / f"{recorded.name}.ipynb", source / f"{recorded.name}.ipynb"
    fix = (
        f"Run `nbgrader generate_assignment {path.parent.name} --force`. "
        "If that is refused, it says how to go on."
    )
    if not path.is_file():
        raise CourseError(f"Grading compares each submission with {path}, which is gone. {fix}")
    released = read_notebook(path)
    cells = deepcopy(released["cells"])
    sources = {cell.name: cell for cell in recorded.source_cells}
    most = {cell.name: cell.max_score for cell in recorded.grade_cells}
    if sorted(grade_id(cell) or "" for cell in cells if role(cell)) != sorted(sources):
        raise CourseError(f"{path} does not have the cells that the gradebook records. {fix}")
    for cell in cells:
        if (name := grade_id(cell)) in sources:
            if role(cell) == "test" and cell["source"] != sources[name].source:
                about_cell(cell)["without_hidden_tests"] = cell["source"]
            cell["source"] = sources[name].source
            nbgrader_fields(cell)["checksum"] = sources[name].checksum
        if name in most:
            nbgrader_fields(cell)["points"] = most[name]
    return Lesson(
        recorded.name, released, cells, read_notebook(solved) if solved.is_file() else None
    )
