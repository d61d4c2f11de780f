"""Grading again, being interrupted, and agreeing with nbgrader's own commands."""

import logging
import shutil
from datetime import datetime
from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.apps.api import NbGraderAPI
from nbgrader.converters import Autograde, GenerateAssignment, NbGraderException
from nbgrader.validator import Validator

from course_utils.errors import CourseError
from course_utils.grading.course import open_course
from course_utils.grading.gradebook.saving import Saver
from course_utils.grading.repair.submission import repaired_notebooks
from course_utils.grading.run import classroom
from course_utils.grading.run.classroom import grade_class
from course_utils.grading.run.kernel import launcher
from tests.grading.small_course import HALF_MERGE, MODULE, SmallCourse, grade_cell


@pytest.fixture
def course(tmp_path):
    return SmallCourse(tmp_path, "c.LateSubmissionPlugin.penalty_method = 'zero'")


def hand_in_damaged_and_late(course):
    with course.gradebook() as gradebook:
        gradebook.update_or_create_assignment(MODULE, duedate=datetime(2027, 1, 1))
    copy = course.solved().set("merge_preferences", HALF_MERGE).delete("quote_refund-check")
    files = {"mine (1).ipynb": "\ufeff" + copy.text(), "plain.ipynb": "{"}
    course.hand_in("ada", files | {"timestamp.txt": "2027-01-02 09:00:00 UTC"})


def by_command(course):
    course.run(Autograde)


def by_formgrader(course):
    directory = open_course(course.root, MODULE)
    api = NbGraderAPI(directory, config=directory.config, log=logging.getLogger(__name__))
    assert api.autograde(MODULE, "ada")["success"]


def by_lgcourse(course):
    grade_class(course.root, MODULE)


def without_fork_or_confinement(course):
    course.configure("c.Grader.confine = False")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launcher, "CAN_FORK", False)
        by_lgcourse(course)


@pytest.mark.parametrize(
    "grade", [by_lgcourse, by_command, by_formgrader, without_fork_or_confinement]
)
@pytest.mark.slow
def test_every_way_of_grading_agrees(course, grade):
    hand_in_damaged_and_late(course)
    grade(course)
    assert (course.scores("ada"), course.notes("ada")) == ([2, 1], {"repair"})
    assert course.scores("ada", "plain") == [None] * 4
    with course.gradebook() as gradebook:
        assert gradebook.find_submission(MODULE, "ada").late_submission_penalty == 3


@pytest.mark.slow
def test_interrupted_run_carries_on_and_regrading_keeps_manual_work(course, monkeypatch):
    students = ["ada", "bo", "cy"]
    for student in students:
        course.hand_in(student, course.solved().set("merge_preferences", HALF_MERGE))
    save, saved = Saver.save, []

    def save_one_student(saver, student, *rest):
        if saved:
            raise KeyboardInterrupt
        saved.append(student)
        save(saver, student, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Saver, "save", save_one_student)
        grade_class(course.root, MODULE)
    assert grade_class(course.root, MODULE) == [it for it in students if it != saved[0]]
    assert [course.scores(student) for student in students] == [[2, 1]] * 3
    assert grade_class(course.root, MODULE) == []

    where = ("checked", MODULE, "bo")
    with course.gradebook() as gradebook:
        gradebook.find_grade("quote_refund-check", *where).manual_score = 0.5
        gradebook.find_comment("quote_refund", *where).manual_comment = "Neat."
        gradebook.db.commit()
    course.hand_in("bo", course.solved())
    assert grade_class(course.root, MODULE) == ["bo"]
    with course.gradebook() as gradebook:
        assert gradebook.find_submission_notebook(*where).score == 4.5
        assert gradebook.find_comment("quote_refund", *where).comment == "Neat."


@pytest.mark.slow
def test_fault_of_the_machine_gives_no_score_and_is_graded_again(course, monkeypatch):
    for student in ["full disk", "moved", "gone"]:
        course.hand_in(student, course.solved().set("merge_preferences", HALF_MERGE))
    course.hand_in("moved", course.solved())
    file = course.root / "submitted/moved/week/checked.ipynb"

    def move_for_a_moment(folder, lessons):
        if folder != file.parent:
            return repaired_notebooks(folder, lessons)
        away = file.rename(course.root / "away")
        notebooks = repaired_notebooks(folder, lessons)
        away.rename(file)
        return notebooks

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        patch.setattr(classroom, "repaired_notebooks", move_for_a_moment)
        by_lgcourse(course)
    assert (course.scores("full disk"), course.notes("full disk")) == ([None, 1], {"machine!"})
    assert course.scores("moved") == [None, None]
    assert grade_class(course.root, MODULE) == ["full disk", "gone", "moved"]
    assert (course.scores("full disk"), course.scores("moved")) == ([2, 1], [4, 1])

    shutil.rmtree(course.root / "submitted/gone")
    by_lgcourse(course)
    assert (course.scores("gone"), course.notes("gone")) == ([None, None], {"machine!"})
    assert HALF_MERGE in [cell["source"] for cell in course.graded("gone")["cells"]]


def test_what_an_instructors_test_ends_on(course):
    scores = {
        "import numpy as np\n2 * np.mean([False, False])": 0,
        "np.float32(0.5)": 0.5,
        "np.array([1, 2])": 2,
        "__import__('fractions').Fraction(1, 2)": 0.5,
        "1 == 1": 2,
        "assert In[-2] == '1 == 1'": 2,
        "1 == 2": None,
        "-1": None,
        "float('nan')": None,
        "3": None,
        "%run plain.ipynb\nassert RATE == 5": 2,
    }
    cells = [grade_cell(f"test{n}", source, 2) for n, source in enumerate(scores)]
    for name, made in {"checked": cells, "plain": [new_code_cell("RATE = 5")]}.items():
        path = course.root / "solutions" / MODULE / f"{name}.ipynb"
        nbformat.write(new_notebook(cells=made, metadata=nbformat.read(path, 4).metadata), path)
    course.run(GenerateAssignment)
    course.hand_in("ada", course.blank())
    by_lgcourse(course)
    assert course.scores("ada") == list(scores.values())


def test_check_that_was_added_after_the_work_was_handed_in(course):
    course.hand_in("ada", course.solved())
    path = course.root / "solutions" / MODULE / "checked.ipynb"
    lesson = nbformat.read(path, 4)
    lesson.cells.append(grade_cell("more", 'check("quote_refund", quote_refund)', 2))
    nbformat.write(lesson, path)
    course.run(GenerateAssignment)
    by_lgcourse(course)
    assert course.scores("ada") == [4, 1, 2]


def test_without_a_seed_nothing_is_graded(course):
    course.hand_in("ada", course.solved())
    (course.root / ".grading-seed").unlink()
    with pytest.raises(CourseError, match="grading-seed is missing"):
        by_lgcourse(course)
    with pytest.raises(NbGraderException, match="grading-seed is missing"):
        by_command(course)
    assert not (course.root / "autograded").exists()


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("submitted/ada/week/timestamp.txt", "yesterday", "timestamp.txt must hold a time"),
        ("notebooks/week/plain.ipynb", '{"cells": []}', "generate_assignment week --force"),
    ],
)
def test_what_the_instructor_must_fix_is_named(course, path, text, message):
    course.hand_in("ada", course.solved())
    (course.root / path).write_text(text)
    with pytest.raises(CourseError, match=message):
        by_lgcourse(course)


def test_no_submissions_is_an_error(course):
    with pytest.raises(CourseError, match="lgcourse import week"):
        by_lgcourse(course)


def test_students_validate_passes_a_check_whose_points_were_lowered(course):
    course.hand_in("ada", course.solved())
    assert Validator().validate(str(course.root / "submitted/ada/week/checked.ipynb")) == {}
