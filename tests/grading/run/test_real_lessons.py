"""Every lesson can be graded within confinement, and skipping demonstrations changes no score."""

import pytest

from course_utils.grading.run.classroom import grade_class
from course_utils.notebook.cells import about_cell, is_demonstration, role
from course_utils.notebook.metadata import read_notes
from course_utils.notebook.results import saved_errors, saved_results
from tests.grading.small_course import MODULE, SmallCourse
from tests.lessons import LESSONS, TASKS


def graded_lessons(root, students, change=lambda cell: None):
    """As one module, so that one warm server serves them all."""
    course = SmallCourse(root)
    course.teach(LESSONS, change)
    for lesson in LESSONS:
        for student in students:
            make = course.answered if student == "right" else course.blank
            course.hand_in(student, make(lesson.stem))
    grade_class(root, MODULE)
    return {(who, it.stem): course.graded(who, it.stem) for who in students for it in LESSONS}


def results(notebooks):
    cells = [cell for it in notebooks.values() for cell in it["cells"] if role(cell) == "test"]
    return [(it["exercise"], it["status"], it["score"]) for c in cells for it in saved_results(c)]


@pytest.mark.slow
def test_reference_answers_earn_full_marks_and_need_no_demonstration(tmp_path):
    notebooks = graded_lessons(tmp_path, ["right"])
    assert [it[:2] for it in results(notebooks)] == [(task.id, "passed") for task in TASKS]
    for (_, lesson), notebook in notebooks.items():
        assert read_notes(notebook) == [], lesson
        ran = [cell for cell in notebook["cells"] if cell.get("execution_count")]
        assert [cell["source"] for cell in ran if is_demonstration(cell)] == [], lesson
        assert [error for cell in ran for error in saved_errors(cell)] == [], lesson
        assert [cell for cell in ran if about_cell(cell).get("put_back")] == [], lesson


@pytest.mark.release
def test_scores_are_the_same_when_every_demonstration_runs(tmp_path):
    students = ["right", "blank"]
    quick = graded_lessons(tmp_path / "quick", students)
    whole = graded_lessons(tmp_path / "whole", students, lambda it: it["metadata"].pop("tags", 0))
    assert results(quick) == results(whole)
    assert [note for it in [*quick.values(), *whole.values()] for note in read_notes(it)] == []
