"""What nbgrader_config.py plugs into nbgrader, so that it grades as `lgcourse grade` does."""

import json
from fnmatch import fnmatch
from functools import cache
from glob import glob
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
from course_utils.grading.gradebook.access import sole_grader
from course_utils.grading.gradebook.hand_scores import HandScores
from course_utils.grading.gradebook.penalties import settle_penalties
from course_utils.grading.gradebook.saving import Saver
from course_utils.grading.grader import Grader
from course_utils.grading.repair.submission import repaired_notebooks
from course_utils.grading.run.kernel.launcher import Launcher
from course_utils.notebook.metadata import read_notes


class RepairingExporter(NotebookExporter):
    """Reads a submission for nbgrader, which itself finds a lesson only by its file's name."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        converter: Any = self.parent
        course = self.course = converter.coursedir
        self.grader = cache(lambda module: Grader(course, module, config=converter.config))
        self.hand_scores: dict[str, HandScores] = {}
        # nbgrader has listed the files by now, and has changed nothing yet.
        try:
            with sole_grader(course), Gradebook(course.db_url, course.course_id) as gradebook:
                for module in {Path(folder).name for folder in converter.assignments}:
                    self.grader(module).require_confinement()
                    self.hand_scores[module] = HandScores(course, module, gradebook)
        except (CourseError, MissingEntry) as error:
            converter.log.error("%s", error)
            raise NbGraderException(str(error)) from None
        # It leaves out a student who has no file that ends in .ipynb at the top of their folder.
        pattern = converter._format_source(course.assignment_id, course.student_id)
        for folder in glob(pattern):
            if Path(folder).name in self.hand_scores:
                converter.assignments[folder] = [
                    str(Path(folder, f"{lesson.name}.ipynb"))
                    for lesson in self.grader(Path(folder).name).lessons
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
        module, student = ids["assignment"], ids["student"]
        grader = self.parent.grader(module)
        lesson = next(it for it in grader.lessons if it.name == ids["notebook"])
        notebook = json.loads(json.dumps(nb))
        course = grader.course
        with sole_grader(course), Gradebook(course.db_url, course.course_id) as gradebook:
            with Launcher() as launcher:
                launcher.prepare(grader.settings())
                grader.job(notebook, student)(launcher)
            self.parent.hand_scores[module].mark_outdated(student, lesson.name, notebook)
            Saver(gradebook, module).save(student, [notebook], grader.timestamp(student))
            settle_penalties(gradebook, module, self.config, student)
        for note in read_notes(notebook):
            self.log.warning("%s: %s", lesson.name, note["text"])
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
