"""What must hold of every lesson's two notebooks. conftest.py runs them."""

import json
import re
from collections import Counter

import nbformat
import pytest

from course_utils.grading.release import student_copy
from course_utils.notebook.cells import grade_id
from course_utils.paths import NOTEBOOKS, SOLUTIONS, lessons_in
from tests.lessons import LESSONS, TASKS, cells_of, names_bound, statements_of, student_path

INDEX = SOLUTIONS / "index.ipynb"
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
each_notebook = pytest.mark.parametrize("path", [INDEX, *LESSONS], ids=lambda path: path.stem)


def prose(path):
    return "\n".join(cell["source"] for cell in cells_of(path) if cell["cell_type"] == "markdown")


def test_the_course_is_whole():
    assert [int(lesson.name[:2]) for lesson in LESSONS] == list(range(1, len(LESSONS) + 1))
    assert lessons_in(NOTEBOOKS) == [student_path(lesson) for lesson in LESSONS]
    for lesson in LESSONS:
        assert f"({lesson.relative_to(SOLUTIONS).as_posix()})" in prose(INDEX)


@each_notebook
def test_student_copy_is_in_step(path):
    assert nbformat.read(student_path(path), 4) == student_copy(path), "run lgcourse build"


@each_notebook
def test_links_lead_somewhere(path):
    for link in re.findall(r"\]\(([^):#]+)\)", prose(path)):
        assert (student_path(path).parent / link).exists(), link


@each_notebook
def test_stored_outputs_are_whole_and_clean(path):
    code = [cell for cell in cells_of(path) if cell["cell_type"] == "code"]
    # nbval passes over a cell that has no count.
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    for output in (output for cell in code for output in cell["outputs"]):
        assert output["output_type"] != "error" and output.get("name") != "stderr", output
        assert not re.search(r"site-packages|/tmp/|/home/|/root/", json.dumps(output)), output


@each_lesson
def test_lesson_has_three_exercises_and_a_repair(lesson):
    tasks = [task for task in TASKS if task.lesson == lesson]
    assert len(tasks) >= 3
    assert any("Delete this line" in task.starter for task in tasks)


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_no_answer_leaks_into_the_student_copy(task):
    def squeezed(text):
        return "".join(text.split())

    copy = squeezed("".join(cell["source"] for cell in cells_of(student_path(task.lesson))))
    regions = re.findall(r"(?s)### BEGIN SOLUTION(.*?)### END SOLUTION", task.reference)
    assert regions
    assert "SOLUTION" not in copy and "STARTER" not in copy
    assert squeezed(max(regions, key=len)) not in copy
    assert not any(cell.get("outputs") for cell in cells_of(student_path(task.lesson)))


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_answer_means_the_same_after_run_all(task):
    """A learner comes back to an exercise, so no other cell may rebind a name that it uses."""
    bindings = Counter(name for line in statements_of(task.lesson) for name in names_bound(line))
    used = {name for line in task.needs(task.reference) for name in names_bound(line)}
    assert [name for name in used if bindings[name] > 1] == []


def test_released_exercise_ids_stay():
    """Gradebooks and answered notebooks hold these ids. Add new ones; never take one away."""
    released = (SOLUTIONS.parent / "tests" / "released_ids.txt").read_text().split()
    present = [
        f"{lesson.parent.name}/{lesson.stem}/{grade_id(cell)}"
        for lesson in LESSONS
        for cell in cells_of(lesson)
        if cell["metadata"].get("nbgrader", {}).get("solution")
    ]
    assert sorted(present) == sorted(released)
