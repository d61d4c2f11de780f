import shutil

import pytest

from tests.grading.reports.graded import Class


@pytest.fixture(scope="session")
def course_of_one_week(tmp_path_factory):
    root = tmp_path_factory.mktemp("week")
    Class.create(root)
    return root


@pytest.fixture
def group(course_of_one_week, tmp_path):
    group = Class(shutil.copytree(course_of_one_week, tmp_path / "course"))
    with group.book:
        yield group
