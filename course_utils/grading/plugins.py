"""What nbgrader_config.py plugs into nbgrader, so that it grades as `lgcourse grade` does."""

import json
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.api import Gradebook, MissingEntry
from nbgrader.converters import NbGraderException
from nbgrader.preprocessors import NbGraderPreprocessor
from nbgrader.utils import compute_checksum

from course_utils.errors import CourseError
from course_utils.grading.gradebook.saving import save_scores
from course_utils.grading.grader import Grader
from course_utils.grading.repair.submission import repaired_notebooks
from course_utils.notebook.metadata import about


class RepairingExporter(NotebookExporter):
    """Reads a submission for nbgrader, which itself finds a lesson only by its file's name."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        converter: Any = self.parent
        course = self.course = converter.coursedir
        self.grader = cache(lambda module: Grader(course, module, config=converter.config))
        # nbgrader has listed the files by now, and has changed nothing yet.
        for folder in converter.assignments:
            try:
                lessons = self.grader(Path(folder).name).lessons
            except (CourseError, MissingEntry) as error:
                converter.log.error("%s", error)
                raise NbGraderException(str(error)) from None
            converter.assignments[folder] = [
                str(Path(folder, f"{lesson.name}.ipynb"))
                for lesson in lessons
                if fnmatch(lesson.name, course.notebook_id)
            ]

    def from_filename(self, filename: str, resources: Any = None, **kw: Any) -> Any:
        ids = resources["nbgrader"]
        grader = self.grader(ids["assignment"])
        submitted = grader.folder(self.course.submitted_directory, ids["student"])
        if Path(filename).parent != submitted:
            return super().from_filename(filename, resources, **kw)
        names = [lesson.name for lesson in grader.lessons]
        notebook = repaired_notebooks(submitted, grader.lessons)[names.index(ids["notebook"])]
        return self.from_notebook_node(nbformat.from_dict(notebook), resources, **kw)


class RunAndScore(NbGraderPreprocessor):
    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        ids = resources["nbgrader"]
        grader = self.parent.grader(ids["assignment"])
        lesson = next(it for it in grader.lessons if it.name == ids["notebook"])
        notebook = json.loads(json.dumps(nb))
        with grader.launcher() as launcher:
            grader.job(notebook, lesson, ids["student"])(launcher)
        for note in about(notebook)["notes"]:
            self.log.warning("%s: %s", lesson.name, note["text"])
        with Gradebook(ids["db_url"], grader.course.course_id) as gradebook:
            submission = gradebook.find_submission(ids["assignment"], ids["student"])
            save_scores(gradebook, submission, notebook, self.config)
            gradebook.db.commit()
        return nbformat.from_dict(notebook), resources


class KeepCheckPoints(NbGraderPreprocessor):
    """Gives the student's copy each check's own points. The gradebook has the instructor's.

    A student's Validate does no scaling, and raises on a score above the cell's points.
    """

    def preprocess_cell(
        self, cell: NotebookNode, resources: Any, index: int
    ) -> tuple[NotebookNode, Any]:
        if "criteria_points" in cell.metadata and "nbgrader" in cell.metadata:
            cell.metadata.nbgrader.points = cell.metadata.criteria_points
            cell.metadata.nbgrader.checksum = compute_checksum(cell)
        return cell, resources
