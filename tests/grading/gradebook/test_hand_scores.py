"""What a score given in Formgrader does to penalties, and what later work does to that score."""

from datetime import datetime

import pytest
from nbgrader.converters import Autograde

from course_utils.errors import CourseError
from course_utils.grading.course import open_course
from course_utils.grading.gradebook.access import sole_grader
from course_utils.grading.gradebook.hand_scores import HandScores
from course_utils.grading.run.classroom import grade_class
from course_utils.grading.run.receipts import outdated_students
from tests.grading.small_course import HALF_MERGE, MODULE, SmallCourse

TENTH = """\
from nbgrader.plugins import BasePlugin
class Tenth(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return score / 10
c.AssignLatePenalties.plugin_class = Tenth"""
MERGE_TEST = "merge_preferences-check"


def score_by_hand(course, student, cell, score, lesson="checked"):
    """As Formgrader's handler does."""
    with course.gradebook() as gradebook:
        grade = gradebook.find_grade(cell, lesson, MODULE, student)
        grade.manual_score, grade.needs_manual_grade = score, False
        gradebook.db.commit()


def doubts(course, student, lesson="checked"):
    with course.gradebook() as gradebook:
        found = HandScores(open_course(course.root, MODULE), MODULE, gradebook)
    return " ".join(found.doubts(student, lesson))


def by_lgcourse(course):
    grade_class(course.root, MODULE, force=True)


@pytest.mark.parametrize(
    "grade", [by_lgcourse, pytest.param(lambda it: it.run(Autograde), marks=pytest.mark.release)]
)
def test_hand_scores_through_a_resubmission(tmp_path, grade):
    course = SmallCourse(tmp_path, TENTH)
    with course.gradebook() as gradebook:
        gradebook.update_or_create_assignment(MODULE, duedate=datetime(2027, 1, 1))
    course.hand_in("ada", course.solved().set("merge_preferences", HALF_MERGE))
    course.hand_in("ada", course.blank("plain").set("essay", "Because.").set("gist", "Yes."))
    course.hand_in("ada", {"timestamp.txt": "2027-01-02 09:00:00 UTC"})
    grade_class(tmp_path, MODULE)
    assert outdated_students(open_course(tmp_path, MODULE), MODULE) == []

    score_by_hand(course, "ada", MERGE_TEST, 1)
    score_by_hand(course, "ada", "essay", 3, "plain")
    score_by_hand(course, "ada", "gist", 1, "plain")
    assert outdated_students(open_course(tmp_path, MODULE), MODULE) == ["ada"]
    assert grade_class(tmp_path, MODULE) == []
    with course.gradebook() as gradebook:
        submission = gradebook.find_submission(MODULE, "ada")
        assert (submission.score, submission.late_submission_penalty) == (6, pytest.approx(0.6))
    assert doubts(course, "ada") == ""

    course.hand_in("ada", course.solved())
    course.hand_in("ada", course.blank("plain").set("essay", "No idea.").set("gist", "Yes."))
    for _ in range(2):  # It is not forgotten when the same work is graded again.
        grade(course)
        assert "1 for merge_preferences was given before" in doubts(course, "ada")
        assert "It now earns 4." in doubts(course, "ada")
        assert "essay" in doubts(course, "ada", "plain")
        assert "gist" not in doubts(course, "ada", "plain")

    score_by_hand(course, "ada", MERGE_TEST, 1)
    assert doubts(course, "ada") == ""
    with course.gradebook() as gradebook:
        gradebook.update_or_create_grade_cell(MERGE_TEST, "checked", MODULE, max_score=0.5)
    assert "more than its 0.5 points" in doubts(course, "ada")


def test_second_grader_is_told_to_wait(tmp_path):
    course = SmallCourse(tmp_path)
    course.hand_in("ada", course.solved())
    with sole_grader(open_course(tmp_path, MODULE)):
        with pytest.raises(CourseError, match="Another grader is at work"):
            grade_class(tmp_path, MODULE)
        with pytest.raises(Exception, match="Another grader is at work"):
            course.run(Autograde)
    assert not (tmp_path / "autograded").exists()


def test_full_gradebook_gets_a_sentence(tmp_path):
    course = SmallCourse(tmp_path)
    with (
        pytest.raises(CourseError, match="Grading stopped: database or disk is full"),
        sole_grader(open_course(tmp_path, MODULE)),
        course.gradebook() as gradebook,
    ):
        connection = gradebook.db.connection()
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql("INSERT INTO course (id) VALUES (zeroblob(1000000))")
