import shutil

import pytest

from course_utils.grading.course import open_course
from tests.grading.intake.downloads import gradebook


@pytest.fixture(scope="session")
def empty_course(tmp_path_factory):
    root = tmp_path_factory.mktemp("empty")
    (root / "nbgrader_config.py").touch()
    open_course(root)
    with gradebook(root) as book:
        book.add_assignment("1_state")
        book.add_assignment("2_context")
        for lesson in ["01_typed_state", "02_reducers"]:
            book.add_notebook(lesson, "1_state")
    return root


@pytest.fixture
def root(empty_course, tmp_path):
    return shutil.copytree(empty_course, tmp_path / "course")
