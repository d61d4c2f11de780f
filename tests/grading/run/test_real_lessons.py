"""Every lesson can be graded, within confinement and with its demonstrations skipped or not."""

import json
import shutil

import pytest
from nbgrader.api import Grade
from nbgrader.converters import GenerateAssignment

from course_utils.grading.run.classroom import grade_class
from course_utils.notebook.cells import grade_id
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import read_notes
from tests.grading.small_course import MODULE, SmallCourse
from tests.lessons import LESSONS, TASKS


def grade_every_lesson(root, extra_code=""):
    """As one module, so that one warm process serves them all."""
    course = SmallCourse(root)
    for small in (root / "solutions" / MODULE).iterdir():
        small.unlink()
    for lesson in LESSONS:
        shutil.copy(lesson, root / "solutions" / MODULE)
    course.run(GenerateAssignment)
    for lesson in LESSONS:
        solved = read_notebook(lesson)
        answers = [c for c in solved["cells"] if grade_id(c) in {task.id for task in TASKS}]
        answers[-1]["source"] += extra_code
        course.hand_in("ada", {lesson.name: json.dumps(solved)})
    grade_class(root, MODULE)
    with course.gradebook() as gradebook:
        grades = gradebook.db.query(Grade).all()
        assert len(grades) == len(TASKS)
        assert [it.name for it in grades if it.auto_score != it.max_score] == []
    return [note for lesson in LESSONS for note in read_notes(course.graded("ada", lesson.stem))]


def test_reference_answers_earn_full_marks(tmp_path):
    assert grade_every_lesson(tmp_path) == []


@pytest.mark.release
def test_reference_answers_earn_full_marks_when_every_demonstration_runs(tmp_path):
    assert grade_every_lesson(tmp_path, extra_code="\nglobals()") == []
