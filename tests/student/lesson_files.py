"""Lesson 1 as students and instructors change it."""

from contextlib import contextmanager

import nbformat
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_output

from course_utils.cli import main
from course_utils.grading.release import student_copy
from course_utils.notebook.results import RESULT_MIME
from course_utils.paths import SOLUTIONS

FIRST = "1_state/01_typed_state.ipynb"


def lgcourse(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def start(*folder):
    result = lgcourse("start", *folder, "--no-launch")
    assert result.exit_code == 0, result.output
    return result.output


@contextmanager
def editing(path):
    notebook = nbformat.read(path, 4)
    yield notebook
    nbformat.write(notebook, path)


def cell(notebook, cell_id):
    return next(it for it in notebook.cells if it.id == cell_id)


def result_output(exercise, score, status="failed"):
    result = {"exercise": exercise, "status": status, "score": score, "max_score": 4}
    return new_output("display_data", {RESULT_MIME: result | {"criteria": []}})


def write_instructors_version(target, exercise="shipping"):
    """The student's copy of lesson 1 with one more exercise."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes((SOLUTIONS / FIRST).read_bytes())
    with editing(target) as notebook:
        marks = {"grade_id": exercise, "grade": False, "solution": True, "locked": False}
        source = f"def {exercise}():\n    ### BEGIN SOLUTION\n    return 5\n    ### END SOLUTION"
        metadata = {"nbgrader": marks | {"schema_version": 3, "task": False}}
        notebook.cells.append(new_code_cell(source, id=exercise, metadata=metadata))
    nbformat.write(student_copy(target), target)
