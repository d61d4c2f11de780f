"""Generating the students' copies again, and validating the solutions."""

import shutil

import nbformat
import pytest
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.validator import Validator

from course_utils.grading.validation import ScaleScores
from course_utils.notebook.results import RESULT_MIME
from tests.grading.small_course import MODULE, SmallCourse, grade_cell

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = SmallCourse(tmp_path_factory.mktemp("graded"))
    with course.gradebook() as gradebook:
        gradebook.add_student("me")
        gradebook.add_submission(MODULE, "me")
    return course


@pytest.fixture
def course(graded, tmp_path):
    course = object.__new__(SmallCourse)
    course.root = shutil.copytree(graded.root, tmp_path / "course")
    return course


def edit(course, change):
    path = course.root / f"solutions/{MODULE}/plain.ipynb"
    notebook = nbformat.read(path, as_version=4)
    change(notebook.cells, path)
    nbformat.write(notebook, path)


def contents(course):
    return {path: path.read_bytes() for path in course.root.rglob("*") if path.is_file()}


def add_a_test(cells, _):
    cells.append(grade_cell("more", "assert True", 1))


def checked(score, most, points):
    record = {"exercise": "a", "status": "failed", "score": score, "max_score": most}
    cell = grade_cell("own-check", "check(OWN, own)", points)
    data = {"text/plain": str(score), RESULT_MIME: record | {"criteria": []}}
    cell.outputs = [nbformat.v4.new_output("execute_result", data)]
    return cell


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (add_a_test, "graded for me.* the cell more of plain.*undo that edit.*rehearsal"),
        (lambda cells, _: cells.pop(), "the cell gist of plain"),
        (lambda _, path: shutil.copy(path, path.with_stem("new")), "new.ipynb"),
        (lambda cells, _: cells[2].update(source="### BEGIN SOLUTION"), "Fix .*plain.ipynb"),
        (lambda cells, _: cells.append(grade_cell("doubles", "", 1)), "Fix .*Duplicate grade id"),
    ],
)
@pytest.mark.filterwarnings("ignore:Non-unique cell id")
def test_a_refusal_changes_nothing_and_says_how_to_go_on(course, change, cause):
    edit(course, change)
    before = contents(course)
    with pytest.raises(NbGraderException, match=f"Nothing was changed.*{cause}"):
        course.run(GenerateAssignment)
    assert contents(course) == before


def test_after_a_rehearsal_the_advice_works(course):
    edit(course, add_a_test)
    with course.gradebook() as gradebook:
        gradebook.remove_assignment(MODULE)
        gradebook.add_assignment(MODULE)
    course.run(GenerateAssignment)
    assert course.blank("plain").cells[-1]["source"] == "assert True"


def test_a_students_copy_has_the_points_of_an_instructors_own_check(course):
    edit(course, lambda cells, _: cells[3].update(outputs=checked(5, 5, 2).outputs))
    course.run(GenerateAssignment)
    assert course.blank("plain").cells[3]["metadata"]["nbgrader"]["points"] == 5
    with course.gradebook() as gradebook:
        assert gradebook.find_grade_cell("doubles", "plain", MODULE).max_score == 2


@pytest.mark.parametrize("points", [1, 4, 10])
@pytest.mark.parametrize("score", [4, 3])
def test_validate_judges_a_check_whatever_its_cell_is_worth(graded, score, points):
    validator = Validator()
    assert validator.preprocessors[-1] is ScaleScores
    notebook = nbformat.v4.new_notebook(cells=[checked(score, 4, points)])
    ScaleScores().preprocess(notebook, {})
    assert len(validator._get_failed_cells(notebook)) == (score < 4)
