"""What users stored with release 1.0.0 still opens, runs and grades.

course-1.tar.xz is a course folder as commit 575a414 wrote it. Ana handed in every lesson with the
reference answers. Bo handed in module 1 blank, and got 2 points and a comment by hand. Only module
1 was graded.
"""

import csv
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from course_utils.authoring.execute import execute, strict_environment
from course_utils.notebook.files import read_notebook
from course_utils.notebook.results import saved_results
from course_utils.paths import SOLUTIONS, lessons_in

PROGRAMS = Path(sys.executable).parent
MODULES = ["1_state", "2_context", "3_persistence", "4_streaming", "5_production"]
# These reference answers had real faults, which the changelog names.
FAULTY = {"is_transient", "open_app"}


@pytest.fixture
def course(tmp_path):
    with tarfile.open(Path(__file__).with_name("course-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "course"


def run(folder, program, *words):
    done = subprocess.run([PROGRAMS / program, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def scores(course, module):
    with open(course / "reports" / f"{module}.csv", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_only_faulty_answers_lose(course, module):
    lost = set()
    for path in (course / "autograded/ana" / module).glob("*.ipynb"):
        results = [it for cell in read_notebook(path)["cells"] for it in saved_results(cell)]
        assert len(results) >= 3
        lost |= {it["exercise"] for it in results if it["status"] != "passed"}
    assert lost <= FAULTY
    ana = scores(course, module)[0]
    assert ana["status"] == "graded"
    assert (ana["score"] == ana["out of"]) == (not lost)


@pytest.mark.slow
def test_grading_again_gives_the_same_table_and_keeps_hand_scores(course):
    before = scores(course, "1_state")
    assert [row["score"] for row in before] == ["49", "2"]
    run(course, "lgcourse", "grade", "1_state", "--force")
    assert scores(course, "1_state") == before
    feedback = course / "feedback/bo/1_state/01_typed_state.html"
    assert "Answered in class." in feedback.read_text(encoding="utf-8")


def test_start_adds_the_new_lessons_and_keeps_answers_and_points(course):
    work = course / "submitted/ana"
    before = {path: path.read_bytes() for path in lessons_in(work)}
    run(course, "lgcourse", "start", work, "--no-launch")
    assert {path: path.read_bytes() for path in before} == before
    assert len(lessons_in(work)) == len(lessons_in(SOLUTIONS))
    assert run(course, "lgcourse", "status", work).count("✓") == 16


@pytest.mark.release
def test_init_adds_the_new_modules_and_changes_nothing_else(course):
    files = [it for it in course.rglob("*") if it.is_file() and it.name != "gradebook.db"]
    before = {path: path.read_bytes() for path in files}
    run(course, "lgcourse", "init", ".")
    assert {path: path.read_bytes() for path in before} == before
    for folder in ("solutions", "notebooks"):
        assert len(lessons_in(course / folder)) == len(lessons_in(SOLUTIONS))


@pytest.mark.release
def test_nbgraders_own_commands_work_with_the_old_config(course):
    run(course, "nbgrader", "generate_assignment", "1_state", "--force")
    run(course, "nbgrader", "autograde", "1_state", "--force", "--student", "ana")
    run(course, "nbgrader", "generate_feedback", "1_state", "--student", "ana")
    run(course, "nbgrader", "export")
    with open(course / "grades.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == "1_state"]
    assert {row["student_id"]: float(row["score"]) for row in rows} == {"ana": 49, "bo": 2}


@pytest.mark.release
@pytest.mark.parametrize("folder", ["old", "new"])
def test_old_answers_keep_their_points(course, folder):
    if folder == "new":
        run(course.parent, "lgcourse", "init", "new")
        shutil.copytree(course / "submitted/ana", course.parent / "new/submitted/ana")
        course = course.parent / "new"
    for module in MODULES:
        run(course, "lgcourse", "grade", module)
        assert_only_faulty_answers_lose(course, module)


@pytest.mark.release
@pytest.mark.parametrize("number", range(16), ids=lambda number: f"{number + 1:02}")
def test_an_answered_notebook_runs_to_its_end(course, number):
    ran = execute(lessons_in(course / "submitted/ana")[number], strict_environment())
    results = [it for cell in ran.cells for it in saved_results(cell)]
    assert len(results) >= 3
    assert {it["exercise"] for it in results if it["status"] != "passed"} <= FAULTY
