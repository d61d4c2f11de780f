"""Which students' scores are out of date. A receipt is a digest of all that a score came from."""

import hashlib
import json
import os
from importlib.metadata import version
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory

from course_utils.grading.course import student_folders
from course_utils.grading.gradebook.penalties import outdated_penalties
from course_utils.grading.grader import Grader
from course_utils.grading.repair.files import files_in


def receipt_path(grader: Grader, student: str) -> Path:
    """It is written last, so that an interrupted run grades the student again."""
    return grader.folder(grader.course.autograded_directory, student) / ".graded"


def students_of(course: CourseDirectory, module: str, step: str = "") -> list[str]:
    excluded = course.student_id_exclude.split(",")
    folders = student_folders(course, step or course.submitted_directory, module)
    return [student for student in folders if student not in excluded]


def receipts_due(grader: Grader, gradebook: Gradebook) -> dict[str, str]:
    """The students to grade, each with the receipt that they will get."""
    course = grader.course
    recorded = {it.student_id for it in gradebook.find_assignment(grader.module).submissions}
    settings = grader.trait_values(config=True)
    lessons = [(lesson.cells, lesson.released["cells"]) for lesson in grader.lessons]
    terms = hashlib.sha256(
        json.dumps([version("lgcourse"), grader.seed, settings, lessons]).encode()
    )
    terms.update(_digest_of_files(grader.folder(course.source_directory), notebooks=False))
    due = {}
    for student in students_of(course, grader.module):
        digest = terms.copy()
        digest.update(_digest_of_files(grader.folder(course.submitted_directory, student)))
        path = receipt_path(grader, student)
        if not (student in recorded and path.is_file() and path.read_text() == digest.hexdigest()):
            due[student] = digest.hexdigest()
    return due


def _digest_of_files(folder: Path, notebooks: bool = True) -> bytes:
    digest = hashlib.sha256()
    for path in files_in(folder):
        if notebooks or path.suffix != ".ipynb":
            with path.open("rb") as file:
                digest.update(os.fsencode(path.relative_to(folder)))
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.digest()


def outdated_students(course: CourseDirectory, module: str) -> list[str]:
    """Those whom `lgcourse grade` would grade again, or whose penalty it would change."""
    grader = Grader(course, module, config=course.config)
    with Gradebook(course.db_url, course.course_id) as gradebook:
        late = outdated_penalties(gradebook, module, course.config)
        return sorted(
            {*receipts_due(grader, gradebook), *(it.assignment.student_id for it in late)}
        )
