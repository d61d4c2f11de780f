import shutil

import pytest

from tests.lessons import TASKS, lesson_path, student_path
from tests.student.lesson_files import cell, editing, lgcourse

ANSWERS = {task.id: task.reference for task in TASKS if task.lesson == lesson_path("16")}


@pytest.fixture
def export(tmp_path):
    def run(answers):
        path = shutil.copy(student_path(lesson_path("16")), tmp_path)
        with editing(path) as notebook:
            for name, source in answers.items():
                cell(notebook, name).source = source
        result, program = lgcourse("export", path, tmp_path / "app.py"), tmp_path / "app.py"
        assert program.exists() == (result.exit_code == 0)
        return program.read_text(encoding="utf-8") if program.exists() else result.output

    return run


def test_each_unanswered_stage_is_named(export):
    said = export({"support_state": ANSWERS["support_state"]})
    assert [name for name in ANSWERS if f"{name} is not written" not in said] == ["support_state"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("# App\ndef close_open_calls(messages)\n    pass", "expected ':', on line 2"),
        ("# App\ndef close_open_calls(m):\n    raise NotImplementedError()", "is not written"),
        ("# App\nawait main()", "cannot run in a program"),
        ("", "is not written"),
    ],
)
def test_an_answer_that_cannot_run_is_named(export, source, words):
    [_, fault] = export(ANSWERS | {"close_open_calls": source}).splitlines()
    assert "close_open_calls" in fault and words in fault


def test_an_answer_that_lost_its_first_line_is_exported(export):
    source = "def close_open_calls(messages):\n    return messages"
    assert source in export(ANSWERS | {"close_open_calls": source})
