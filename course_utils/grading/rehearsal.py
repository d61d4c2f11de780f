"""Finds what `nbgrader generate_assignment` would refuse, before it has deleted the release."""

from pathlib import Path
from typing import Any

import nbformat
from nbgrader.api import Assignment, Gradebook
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.preprocessors import NbGraderPreprocessor, SaveCells
from nbgrader.utils import is_locked
from traitlets.utils.importstring import import_item

from course_utils.errors import CourseError
from course_utils.grading.wording import some_of
from course_utils.notebook.cells import grade_id, nbgrader_fields
from course_utils.notebook.shapes import Notebook

# Each as (the cell's id, one of its kinds in the gradebook).
_Cells = set[tuple[str, str]]
_KINDS = ("grade", "solution", "task")


class Rehearsal(NbGraderPreprocessor):
    """Does its work when it is made, which is before nbgrader changes anything."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        converter = self.parent.parent
        course = converter.coursedir
        with Gradebook(course.db_url, course.course_id) as gradebook:
            recorded = {assignment.name: assignment for assignment in gradebook.assignments}
            for folder, files in converter.assignments.items():
                module = Path(folder).name
                release = Path(course.format_path(course.release_directory, ".", module))
                try:
                    if module in recorded or release.exists():
                        _rehearse(converter, recorded.get(module), files)
                except CourseError as error:
                    converter.log.error("%s", error)
                    raise NbGraderException(str(error)) from None

    def preprocess(self, nb: Notebook, resources: Any) -> tuple[Notebook, Any]:
        return nb, resources


def _rehearse(
    converter: GenerateAssignment, assignment: Assignment | None, files: list[str]
) -> None:
    new = {Path(file).stem: _cells_of(_generated(converter, file)) for file in files}
    if converter.no_database or not assignment or not assignment.submissions:
        return
    old = {notebook.name: _recorded_cells(notebook) for notebook in assignment.notebooks}
    if converter.coursedir.notebook_id != "*":
        old = {name: cells for name, cells in old.items() if name in new}
    changed = [f"{name}.ipynb" for name in sorted(old.keys() ^ new.keys())]
    for name in sorted(old.keys() & new.keys()):
        changed += sorted({f"the cell {cell} of {name}" for cell, _ in old[name] ^ new[name]})
    if changed:
        module = assignment.name
        students = sorted(submission.student_id for submission in assignment.submissions)
        raise CourseError(
            f"Nothing was changed. {module} has been graded for {some_of(students)}, so nbgrader "
            f"cannot add, remove or change the type of {some_of(changed)}. To go on, undo that "
            "edit, and put a new exercise into a module of its own. If the grading was only a "
            f"rehearsal, run `nbgrader db assignment remove {module} --force`, which deletes the "
            "module's scores, comments and due date. Then delete the rehearsal's work in "
            f"{converter.coursedir.submitted_directory}/, and generate {module} again."
        )


def _generated(converter: GenerateAssignment, file: str) -> Notebook:
    resources = converter.init_single_notebook_resources(file)
    resources["metadata"] = {"path": str(Path(file).parent)}
    try:
        notebook = nbformat.read(file, as_version=4)
        for name in converter.preprocessors:
            step = import_item(name) if isinstance(name, str) else name
            if not issubclass(step, Rehearsal | SaveCells):
                notebook, resources = step(parent=converter)(notebook, resources)
    except Exception as error:
        cause = error.__context__ or error  # nbgrader wraps a precise error in a vague one.
        raise CourseError(
            f"Nothing was changed. Fix {Path(file)}, and generate it again: {cause}"
        ) from error
    return notebook


def _cells_of(notebook: Notebook) -> _Cells:
    found = set()
    for cell in notebook["cells"]:
        kinds = [kind for kind in _KINDS if nbgrader_fields(cell).get(kind)]
        if kinds or is_locked(cell):
            found |= {(grade_id(cell) or "", kind) for kind in [*kinds, "source"]}
    return found


def _recorded_cells(notebook: Any) -> _Cells:
    kinds = [*_KINDS, "source"]
    return {(cell.name, kind) for kind in kinds for cell in getattr(notebook, f"{kind}_cells")}
