"""A lesson as the instructor released it: what submissions are repaired against."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.api import Notebook as RecordedNotebook
from nbgrader.coursedir import CourseDirectory

from course_utils.errors import CourseError
from course_utils.notebook.cells import grade_id, nbgrader_fields, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.shapes import Cell, Notebook


@dataclass(frozen=True)
class Lesson:
    name: str
    released: Notebook
    # The released cells, with the gradebook's points and with the hidden tests back in.
    cells: list[Cell]


def load_lessons(course: CourseDirectory, module: str) -> list[Lesson]:
    folder = Path(course.format_path(course.release_directory, ".", module))
    with Gradebook(course.db_url, course.course_id) as gradebook:
        recorded = gradebook.find_assignment(module).notebooks
        return [_load(folder / f"{notebook.name}.ipynb", notebook) for notebook in recorded]


def _load(path: Path, recorded: RecordedNotebook) -> Lesson:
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
            cell["source"] = sources[name].source
            nbgrader_fields(cell)["checksum"] = sources[name].checksum
        if name in most:
            nbgrader_fields(cell)["points"] = most[name]
    return Lesson(recorded.name, released, cells)
