"""Which of a lesson's own statements run. Each case ends with the student's answer."""

import pytest
from nbformat.v4 import new_code_cell

from course_utils.grading.lesson import Lesson
from course_utils.grading.run.demonstrations import needless_statements
from tests.grading.small_course import grade_cell


def skipped(lesson_lines, answer, test='check("it", answer)'):
    given = [new_code_cell(line) for line in lesson_lines]
    cells = [*given, new_code_cell(answer), grade_cell("test", test, 1)]
    needless = needless_statements(cells, Lesson("lesson", {}, given))
    return [cell.source for cell in given if cell.id in needless]


@pytest.mark.parametrize(
    "lines",
    [
        ["x = []", "x.append(1)"],
        ["x = []", "y = x", "y.append(1)"],
        ["x = []", "def add(): x.append(1)", "add()"],
        ["def add(): x.append(1)", "x = []", "add()"],
        ["x = 0", "def add():\n    global x\n    x = 1", "add()"],
        ["x = 0", "x += 1"],
        ["x = 0", "if today():\n    x = 1"],
        ["def x(): return later()", "def later(): ..."],
        ["def node(): log.append(1)", "b = B()", "b.add(node)", "x = log = []", "b.build().run()"],
        ["def add(): ...", "class x:\n    items: Annotated[list, add]"],
        ["import x", "x.seed(0)"],
        ["import x", "for key in 'ab':\n    x.table[key] = 1"],
        ["import x.a", "import x.b"],
        ["class x: ...", "x.limit = 3"],
        ["x = App()", "@x.get('/')\ndef home(): ..."],
        ["from somewhere import *"],
        ["y = 1", "%time x = y"],
    ],
    ids=lambda lines: "; ".join(lines),
)
def test_whatever_may_make_or_change_a_used_name_runs(lines):
    assert skipped(lines, "def answer(): return x") == []


def test_the_rest_is_skipped():
    needed = ["model = get_model()", "def helper(): ..."]
    needless = ["graph = build(model, helper)", "graph.invoke({})", "model.invoke('Hello')"]
    answer = "def answer():\n    graph = helper()\n    return model, graph"
    assert skipped([*needed, *needless], answer) == needless[:2]
    assert skipped([*needed, "print(model.invoke('Hello'))"], answer) == [
        "print(model.invoke('Hello'))"
    ]


def test_a_replaced_value_is_skipped():
    assert skipped(["x = slow()", "x = 2"], "def answer(): return x") == ["x = slow()"]


def test_nothing_is_skipped_for_code_that_looks_names_up():
    assert skipped(["x = 1"], "def answer(): return eval('x')") == []


def test_nothing_is_skipped_for_an_instructors_own_test():
    assert skipped(["write_a_file()"], "answer = 1", test="assert answer") == []
