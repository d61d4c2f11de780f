"""A hang costs only the exercises that it touches."""

import os

import psutil
import pytest

from course_utils.grading.run import execution
from course_utils.grading.run.classroom import grade_class
from tests.grading.small_course import MERGE, MODULE, SmallCourse

pytestmark = pytest.mark.slow

# These wait in place of spinning, to spare the machine, and no more can be interrupted.
UNSTOPPABLE = """\
import time
while True:
    try:
        time.sleep(1)
    except BaseException:
        pass"""
# Through PyDLL a call keeps Python's lock, so the check's own watchdog cannot run.
HOLDS_THE_LOCK = "__import__('ctypes').PyDLL(None).sleep(600); return"
HANGS = {
    "await": ("import asyncio\nawait asyncio.Event().wait()\n" + MERGE, [4, 1]),
    "loop after the answer": (f"{MERGE}\n{UNSTOPPABLE}", [4, 1]),
    "in the answer": (MERGE.replace("return", HOLDS_THE_LOCK), [None, 1]),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = SmallCourse(tmp_path_factory.mktemp("course"), "c.Grader.cell_seconds = 5")
    for student, (source, _) in HANGS.items():
        course.hand_in(student, course.solved().set("merge_preferences", source))
    crashes = "import os\n" + "os._exit(1)\n" * 30
    course.hand_in("crashes", course.solved().add(crashes, after="merge_preferences-check"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(execution, "slowdown", lambda: 1)
        grade_class(course.root, MODULE)
    return course


@pytest.mark.parametrize("student", HANGS)
def test_other_exercises_are_graded(course, student):
    assert (course.scores(student), course.notes(student)) == (HANGS[student][1], {"timeout!"})


def test_exercise_that_is_never_reached_has_no_score(course):
    assert (course.scores("crashes"), course.notes("crashes")) == (
        [4, None],
        {"crash!", "ungraded!"},
    )


@pytest.mark.release
def test_check_waits_longer_than_at_home_and_reports_a_stopped_answer(tmp_path, monkeypatch):
    course = SmallCourse(tmp_path)
    nap = "[time.sleep(0.1) for _ in range(next(naps, 0))]; return"
    # The first call takes 5 seconds, or a minute. At home, a check waits for 4.
    for student, tenths in [("slow", 50), ("stuck", 600)]:
        source = f"import time\nnaps = iter([{tenths}])\n" + MERGE.replace("return", nap)
        course.hand_in(student, course.solved().set("merge_preferences", source))
    monkeypatch.setattr(execution, "slowdown", lambda: 1)
    grade_class(tmp_path, MODULE)
    assert (course.scores("slow"), course.notes("slow")) == ([4, 1], set())
    assert (course.scores("stuck"), course.notes("stuck")) == ([3, 1], {"timeout!"})


@pytest.mark.parametrize(("load", "times"), [(0.1, 1), (3, 3), (500, 10)])
def test_limits_stretch_with_the_load_on_each_core(monkeypatch, load, times):
    monkeypatch.setattr(psutil, "getloadavg", lambda: (load * os.cpu_count(), 0, 0))
    assert execution.slowdown() == times
