import shutil
import sys

import pytest
from nbgrader.api import Gradebook

from course_utils.errors import CourseError
from course_utils.grading import course
from course_utils.grading.course import create_course, open_course
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import fingerprint
from course_utils.paths import NOTEBOOKS, SOLUTIONS

LESSON = "1_state/01_typed_state.ipynb"


def with_only(lesson, tmp_path, monkeypatch):
    """Make `init` copy one real lesson, which is quicker than all of them."""
    copy = tmp_path / "package" / lesson
    copy.parent.mkdir(parents=True)
    shutil.copy(SOLUTIONS / lesson, copy)
    monkeypatch.setattr(course, "SOLUTIONS", tmp_path / "package")


@pytest.fixture
def root(tmp_path, monkeypatch):
    with_only(LESSON, tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", "")  # As in an environment that is not active.
    return tmp_path / "my course"


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_new_course_is_whole_and_private(root):
    create_course(root)
    released, shipped = (read_notebook(it / LESSON) for it in (root / "notebooks", NOTEBOOKS))
    assert fingerprint(released) == fingerprint(shipped)
    assert {it.name for it in NOTEBOOKS.glob("*.ipynb")} == {
        it.name for it in root.glob("notebooks/*.ipynb")
    }
    with Gradebook(open_course(root, "1_state").db_url, "langgraph") as gradebook:
        assert gradebook.find_grade_cell(
            "quote_refund-check", "01_typed_state", "1_state"
        ).max_score
    assert ".grading-seed" in (root / ".gitignore").read_text().split()
    if sys.platform != "win32":
        assert root.stat().st_mode & 0o077 == (root / ".grading-seed").stat().st_mode & 0o077 == 0


def test_running_it_again_changes_nothing_but_what_is_gone(root):
    create_course(root)
    (root / "solutions" / LESSON).write_text("the instructor's edit")
    before = contents(root)
    assert create_course(root) == []
    assert contents(root) == before
    (root / ".grading-seed").unlink()
    assert create_course(root) == [".grading-seed"]
    assert (root / ".grading-seed").read_bytes() != before[root / ".grading-seed"]


def test_work_that_is_already_in_the_folder_is_kept(root):
    (root / "notebooks/1_state").mkdir(parents=True)
    for name in [f"notebooks/{LESSON}", "notebooks/1_state/notes.txt", "notebooks/index.ipynb"]:
        (root / name).write_text("someone's work")
    before = contents(root)
    assert "1_state" in create_course(root)
    assert before.items() <= contents(root).items()


def test_mistakes_are_named(root, tmp_path):
    with pytest.raises(CourseError, match="not a course folder"):
        open_course(tmp_path, "1_state")
    (tmp_path / "nbgrader_config.py").write_text("c.Grader.confine = false")
    with pytest.raises(CourseError, match="has a mistake: NameError"):
        open_course(tmp_path, "1_state")
    with pytest.raises(CourseError, match="cannot be written"):
        create_course(tmp_path / "nbgrader_config.py" / "course")
    with pytest.raises(CourseError, match="Choose a path without"):
        create_course(tmp_path / "course [2030]")
