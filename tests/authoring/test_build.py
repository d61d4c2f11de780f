import socket

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_utils.authoring.build import build
from course_utils.authoring.execute import execute, strict_environment
from course_utils.errors import CourseError
from course_utils.grading.release import student_copy
from tests.lessons import TASKS

pytestmark = pytest.mark.slow

TASK = next(task for task in TASKS if task.id == "quote_refund")
SET_UP = "from course_utils import check\nClaim = dict"


def write_lesson(root, answer=TASK.reference, points=0):
    answer_cell = nbformat.from_dict(TASK.cell(TASK.id) | {"source": answer, "id": "made-by-lab"})
    check_cell = nbformat.from_dict(TASK.check_cell)
    check_cell.metadata.nbgrader.points = points
    path = root / "solutions" / "week" / "lesson.ipynb"
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=[new_code_cell(SET_UP), answer_cell, check_cell]), path)
    return path


@pytest.mark.parametrize(("typed", "points"), [(0, 3), (10, 10)])
def test_build_runs_the_lesson_and_writes_the_copy(tmp_path, monkeypatch, typed, points):
    monkeypatch.setenv("COURSE_MODEL", "nonsense")
    solved = write_lesson(tmp_path, points=typed)
    [copy] = build(tmp_path, [])
    assert nbformat.read(solved, 4).cells[2].outputs[0].data["text/plain"] == "3.0"
    cells = nbformat.read(copy, 4).cells
    assert cells[1].source.endswith("raise NotImplementedError()")
    assert cells[1].id == "quote_refund"
    assert cells[2].metadata.nbgrader.points == points


def test_build_refuses_to_overwrite_work(tmp_path):
    notebook = student_copy(write_lesson(tmp_path))
    notebook.cells[1].source += "\n# my answer"
    copy = tmp_path / "notebooks" / "week" / "lesson.ipynb"
    copy.parent.mkdir(parents=True)
    nbformat.write(notebook, copy)
    with pytest.raises(CourseError, match="someone's work"):
        list(build(tmp_path, []))
    assert nbformat.read(copy, 4) == notebook


def test_build_refuses_a_reference_that_fails(tmp_path):
    write_lesson(tmp_path, TASK.reference.replace("<= 30", "< 30"))
    with pytest.raises(CourseError, match="Day 30"):
        list(build(tmp_path, []))
    assert not (tmp_path / "notebooks").exists()


def test_build_names_a_lesson_that_it_cannot_find(tmp_path):
    write_lesson(tmp_path)
    with pytest.raises(CourseError, match="'99'"):
        list(build(tmp_path, ["99"]))


def test_starter_block_replaces_the_solution(tmp_path):
    answer = "\n".join(
        [
            "def quote_refund(state):",
            "    ### BEGIN SOLUTION",
            "    return 'secret'",
            "    ### END SOLUTION",
            "    ### BEGIN STARTER",
            "    # if state:  # Fix this.",
            "    #     return 1",
            "    ### END STARTER",
        ]
    )
    source = student_copy(write_lesson(tmp_path, answer)).cells[1].source
    assert source == "def quote_refund(state):\n    if state:  # Fix this.\n        return 1"
    with pytest.raises(RuntimeError, match="whole solution block"):
        student_copy(write_lesson(tmp_path, answer.replace("END SOLUTION", "END SOLUTON")))


def test_strict_kernel_refuses_other_hosts_and_deprecated_calls(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # 127.1 is this listener, by a spelling that the guard does not count as local.
        outside = f"import socket; socket.create_connection(('127.1', {listener.getsockname()[1]}))"
        sources = [
            outside,
            "from langgraph.graph import StateGraph; StateGraph(dict, config_schema=dict)",
            "from langchain_core.messages import AIMessage; AIMessage('').text()",
        ]
        cells = [new_code_cell(text, metadata={"tags": ["raises-exception"]}) for text in sources]
        nbformat.write(new_notebook(cells=cells), tmp_path / "lesson.ipynb")
        ran = execute(tmp_path / "lesson.ipynb", strict_environment())
    assert [cell.outputs[-1].ename for cell in ran.cells] == [
        "ConnectionRefusedError",
        "LangGraphDeprecatedSinceV10",
        "LangChainDeprecationWarning",
    ]
