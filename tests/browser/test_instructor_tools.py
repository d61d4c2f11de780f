"""What a student's JupyterLab hides is still there for an instructor."""

import pytest

from tests.browser.lab import jupyterlab
from tests.student.lesson_files import lgcourse

pytestmark = pytest.mark.release


def test_jupyter_lab_in_a_course_folder_has_formgrader(tmp_path):
    assert lgcourse("init", tmp_path).exit_code == 0
    with jupyterlab(tmp_path) as lab:
        assert "Formgrader" in lab.nbgrader_tools()
        assert lab.page.evaluate(
            "jupyterapp.isPluginActivated('@jupyter/nbgrader:create-assignment')"
        )
