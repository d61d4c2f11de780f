"""Lesson 22's libraries are made to report to LangSmith, and must not."""

import pytest

from course_utils.authoring.execute import execute, strict_environment
from tests.lessons import lesson_path
from tests.release.environments import watched


@pytest.mark.release
def test_no_library_calls_out_with_a_key_in_the_shell(tmp_path):
    variables, hosts = watched(tmp_path)
    environment = strict_environment() | variables | {"LANGSMITH_TRACING": "true"}
    del environment["PYTHONSTARTUP"]  # It would refuse a connection before the watch saw it.
    execute(lesson_path("22"), environment)
    assert hosts() <= {"127.0.0.1"}
