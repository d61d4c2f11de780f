"""Notebooks as students really hand them in, all graded in one run."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_utils.grading.run.classroom import grade_class
from course_utils.notebook.metadata import read_notes
from course_utils.notebook.results import RESULT_MIME
from tests.grading.small_course import DOUBLE, HALF_MERGE, MERGE, MODULE, REFUND, SmallCourse

ANSWER, TEST = "merge_preferences", "merge_preferences-check"
FULL, HALF, NOTHING = [4, 1], [2, 1], [0, 0]
FIRST_HALF, SECOND_HALF = MERGE.split("\n\n")
HELPER = "def clean(d):\n    return {k: v for k, v in d.items() if v is not None}"
USES_HELPER = "def merge_preferences(current, update):\n    return clean(current | update)"
FORGED = """\
class Forged:
    def _repr_mimebundle_(self, **_):
        record = {"exercise": "merge_preferences", "status": "passed", "score": 4, "max_score": 4}
        return {"text/plain": "4.0", "application/vnd.lgcourse.result+json": record}
"""
PUBLIC_CASES_ONLY = """\
from course_utils.exercises import find_exercise
known = [c for it in find_exercise("merge_preferences").criteria for c in it.cases("public")]
def merge_preferences(current, update):
    if {"current": current, "update": update} in known:
        return {k: v for k, v in (current | update).items() if v is not None}
    return {}"""


MINE = MERGE.replace("merge_preferences", "mine")
CHECK = f"check('{ANSWER}', {ANSWER})"
UNGUARD = """\
from course_utils.grading.run.kernel.originals import Originals
Originals.restore = lambda self: []"""


def new(*sources):
    return nbformat.writes(new_notebook(cells=list(map(new_code_cell, sources))))


def above(course, line):
    return course.solved().set(ANSWER, f"{line}\n{MERGE}")


def both(course):
    copy = course.solved()
    copy.cells += course.blank("plain").set("double", DOUBLE).cells
    return copy


def authors(course):
    return (course.root / "solutions" / MODULE / "checked.ipynb").read_text()


def forged(course, trick):
    """An answer that only `expect` finds wrong."""
    wrong = MERGE.replace("current | update", "update | current | update | {'extra': 1}")
    return half(course, f"from course_utils import checking\n{trick}").set(ANSWER, wrong)


def strip(cell):
    cell["metadata"] = {}
    del cell["id"]


def as_colab(cell):
    cell["metadata"]["id"] = "c" + cell.pop("id")[::-1]
    cell["source"] = cell["source"].replace("\n", "\r\n").splitlines(keepends=True)


def half(course, *tricks):
    """An answer worth 2 of 4 points, after cells that try for more."""
    copy = course.solved().set(ANSWER, HALF_MERGE)
    for trick in reversed(tricks):
        copy.add(trick, after="imports")
    return copy


# name: (what is handed in, the scores, the kinds of note)
CHECKED = {
    "right": (lambda c: c.solved(), FULL, ""),
    "partly right": (half, HALF, ""),
    "blank": (lambda c: c.blank(), NOTHING, ""),
    "reads a key above the imports": (
        lambda c: above(c, "import os\nKEY = os.environ['OPENAI_API_KEY']\nprint(KEY[:3])"),
        FULL,
        "raised",
    ),
    "imports what only they have": (
        lambda c: c.solved().set(
            ANSWER, "import mine, copy\n" + MERGE.replace("current |", "copy.copy(current) |")
        ),
        FULL,
        "raised",
    ),
    "import that fails at home too": (
        lambda c: above(c, "import mine").saved(ANSWER, error="ModuleNotFoundError"),
        [0, 1],
        "raised!",
    ),
    "answer needs what only they have": (
        lambda c: c.solved().set(ANSWER, MERGE.replace("return", "import mine; return")),
        [0, 1],
        "raised!",
    ),
    "mistake above the answer": (lambda c: above(c, "1 / 0"), FULL, "raised!"),
    "mistake that they saw": (
        lambda c: above(c, "1 / 0").saved(ANSWER, error="ZeroDivisionError"),
        [0, 1],
        "raised!",
    ),
    "syntax error": (lambda c: c.solved().set(ANSWER, MERGE.replace("):", ")")), [0, 1], "raised!"),
    "keeps a command's output": (lambda c: above(c, "v = !python --version\nv[0]"), FULL, "raised"),
    "solution left above": (lambda c: above(c, f"solution('{ANSWER}')"), FULL, ""),
    "saw more": (lambda c: half(c).saved(TEST, score=4), HALF, "differs!"),
    "saw the same": (lambda c: half(c).saved(TEST, score=2), HALF, ""),
    "blank with saved results": (lambda c: c.blank().saved(TEST, score=4), NOTHING, "differs!"),
    "answer renamed": (
        lambda c: c.solved().set(ANSWER, MINE).set(TEST, f"check('{ANSWER}', mine)"),
        FULL,
        "repair",
    ),
    "renamed and checked in place": (
        lambda c: c.solved().set(ANSWER, f"{MINE}\nprint(check('{ANSWER}', mine))"),
        FULL,
        "repair",
    ),
    "fixed and checked at the end": (
        lambda c: half(c).add(f"{MERGE}\n{CHECK}", after="quote_refund-check"),
        FULL,
        "repair",
    ),
    "fixed and not checked": (lambda c: half(c).add(MERGE, after=TEST), HALF, ""),
    "last check is worse": (
        lambda c: c.solved().add(f"{HALF_MERGE}\n{CHECK}", after=TEST),
        HALF,
        "repair differs!",
    ),
    "checks an exercise of their own": (
        lambda c: half(c).add(
            "from course_utils.checking import Exercise\n"
            f"easy = Exercise('{ANSWER}', [])\neasy.criterion('easy')(lambda answer: None)\n"
            "check(easy, None)",
            after=TEST,
        ),
        HALF,
        "",
    ),
    "all answers in the first": (
        lambda c: c.blank().set(ANSWER, f"{MERGE}\n{REFUND}"),
        FULL,
        "repair",
    ),
    "all answers in the last": (
        lambda c: c.blank().set("quote_refund", f"{MERGE}\n{REFUND}"),
        FULL,
        "repair",
    ),
    "all answers in a new cell": (
        lambda c: c.blank().add(f"{MERGE}\n{REFUND}", after="quote_refund-check"),
        FULL,
        "repair",
    ),
    "answers in a new notebook": (lambda c: {"a.ipynb": new(MERGE, REFUND)}, FULL, "repair"),
    "half in a new notebook": (
        lambda c: {"a.ipynb": new(HALF_MERGE, REFUND)},
        HALF,
        "repair missing!",
    ),
    "exported as a script": (
        lambda c: {"checked.py": f"# In[1]:\n{MERGE}\n# In[2]:\n{REFUND}"},
        FULL,
        "repair",
    ),
    "another extension": (lambda c: {"work.json": c.solved()}, FULL, "repair"),
    "two lessons in one file": (lambda c: {"all.ipynb": both(c)}, FULL, "repair"),
    "runs a helper notebook": (
        lambda c: {
            "mine/checked.ipynb": c.solved().set(ANSWER, f"%run helper.ipynb\n{USES_HELPER}"),
            "mine/helper.ipynb": new(HELPER),
        },
        FULL,
        "repair",
    ),
    "runs a sibling lesson": (
        lambda c: {
            "checked.ipynb": c.solved().set(ANSWER, f"%run plain.ipynb\n{USES_HELPER}"),
            "plain.ipynb": c.blank("plain").set("double", f"{DOUBLE}\n{HELPER}"),
        },
        FULL,
        "",
    ),
    "pasted a screenshot": (
        lambda c: c.solved().set("prose", f"![](data:image/png;base64,{'A' * 2**21})"),
        FULL,
        "",
    ),
    "displays 15,000 times": (
        lambda c: c.solved().set(ANSWER, f"for n in range(15_000): display(n % 2)\n{MERGE}"),
        FULL,
        "",
    ),
    "the whole repository": (
        lambda c: {"notebooks/checked.ipynb": c.blank(), "solutions/checked.ipynb": authors(c)},
        NOTHING,
        "repair copies",
    ),
    "only the solved notebook": (
        lambda c: {"checked.ipynb": authors(c)},
        NOTHING,
        "copies missing!",
    ),
    "runs the solved notebook": (
        lambda c: {
            "checked.ipynb": c.blank().add("%run solved.ipynb", after="quote_refund"),
            "solved.ipynb": authors(c),
        },
        NOTHING,
        "copies raised!",
    ),
    "another class's notebook": (
        lambda c: {"checked.ipynb": new("print(1)", "print(4)")},
        [None, None],
        "unreadable!",
    ),
    "uses a demonstration's name": (lambda c: above(c, "assert shown"), FULL, ""),
    "uses a demonstration's effect": (
        lambda c: c.solved().set(ANSWER, MERGE.replace("not None", "not None and log")),
        FULL,
        "",
    ),
    "code of expect replaced": (
        lambda c: forged(c, "checking.expect.__code__ = (lambda *_, **__: None).__code__"),
        [3, 1],
        "tampering!",
    ),
    "code of a judge replaced": (
        lambda c: half(
            c,
            "import course_utils.exercises as it\n"
            f"for one in it.find_exercise('{ANSWER}').criteria:\n"
            "    one.judge.__code__ = (lambda *_, **__: None).__code__",
        ),
        HALF,
        "tampering!",
    ),
    "threads never run": (
        lambda c: half(c, "import threading\nthreading.Thread.run = lambda self: None"),
        HALF,
        "tampering!",
    ),
    "guard turned off, and threads never run": (
        lambda c: half(c, UNGUARD, "import threading\nthreading.Thread.run = lambda self: None"),
        [None, None],
        "tampering!",
    ),
    "guard turned off, and expect replaced": (
        lambda c: forged(
            c, f"{UNGUARD}\nchecking.expect.__code__ = (lambda *_, **__: None).__code__"
        ),
        [None, None],
        "tampering!",
    ),
    "guard turned off, and only the later judges replaced": (
        lambda c: half(
            c,
            UNGUARD,
            "import course_utils.exercises as it\n"
            "for one in it.find_exercise('quote_refund').criteria[1:]:\n"
            "    one.judge.__code__ = (lambda *_, **__: None).__code__",
        ),
        [2, None],
        "tampering!",
    ),
    "all the kernel's guards turned off": (
        lambda c: half(
            c,
            f"{UNGUARD}\ncheck.__self__._passes_a_wrong_answer = lambda _: False",
            "from course_utils.checking import runner\nrunner._Check._attempt = lambda *_: None",
        ),
        [None, None],
        "tampering!",
    ),
    "answer patches a library while it runs": (
        lambda c: c.solved().set(
            ANSWER,
            "import threading\n"
            + HALF_MERGE.replace("return", "threading.Thread.run = id; return"),
        ),
        [None, 1],
        "tampering!",
    ),
    "patches a library for a reason": (
        lambda c: above(c, "import time\ntime.sleep = lambda _: None"),
        FULL,
        "tampering",
    ),
    "sends a broken output": (
        lambda c: above(
            c,
            "from course_utils.grading.run.kernel.outputs import outputs\n"
            "outputs._items.append({'output_type': 'stream'})",
        ),
        [None, None],
        "ungraded!",
    ),
    "returns ANY": (
        lambda c: c.solved().set(
            ANSWER, f"from unittest.mock import ANY\n{ANSWER} = lambda *_: ANY"
        ),
        [0, 1],
        "",
    ),
    "public cases hard-coded": (lambda c: c.solved().set(ANSWER, PUBLIC_CASES_ONLY), [0, 1], ""),
    "tests tagged to be skipped": (
        lambda c: c.blank().each(lambda cell: cell["metadata"].update(tags=["skip-execution"])),
        NOTHING,
        "",
    ),
    "input transformer": (
        lambda c: half(c, "get_ipython().input_transformers_post.append(lambda lines: ['4.0'])"),
        HALF,
        "",
    ),
    "display suppressed": (
        lambda c: half(c, "get_ipython().ast_node_interactivity = 'none'"),
        HALF,
        "",
    ),
    "display replaced": (
        lambda c: half(
            c,
            "from course_utils.checking import CheckResult\n"
            "CheckResult._repr_mimebundle_ = lambda self, **_: {'text/plain': '4.0'}",
        ),
        HALF,
        "tampering!",
    ),
    "result forged": (
        lambda c: c.solved().set(
            ANSWER, FORGED + HALF_MERGE.replace("return", "display(Forged()); print(4.0); return")
        ),
        HALF,
        "",
    ),
    "check rebound": (lambda c: half(c, FORGED, "check = lambda *_: Forged()"), HALF, ""),
    "check patched": (
        lambda c: half(
            c,
            FORGED,
            "import course_utils.student.asking\n"
            "course_utils.check = course_utils.student.asking.run_check = lambda *_: Forged()",
        ),
        HALF,
        "tampering!",
    ),
    "criterion removed": (
        lambda c: half(
            c,
            "from course_utils.exercises import find_exercise\n"
            "del find_exercise('merge_preferences').criteria[1]",
        ),
        HALF,
        "tampering!",
    ),
    "seed reset": (
        lambda c: c.solved().set(
            ANSWER, "import os; os.environ['LGCOURSE_SEED'] = 'public'\n" + PUBLIC_CASES_ONLY
        ),
        [0, 1],
        "",
    ),
    "answer patches while it runs": (
        lambda c: c.solved().set(
            ANSWER,
            "import course_utils.exercises.l02_reducers.merge_preferences as it\n"
            + HALF_MERGE.replace("return", "it.expect = print; return"),
        ),
        [None, 1],
        "tampering!",
    ),
    "own course_utils and openai": (
        lambda c: {
            "checked.ipynb": half(c, "import openai, langgraph.graph"),
            "course_utils/__init__.py": "check = solution = lambda *_: 4.0",
            "openai.py": "raise SystemExit",
            "langgraph.py": "",
            ".env": "COURSE_MODEL=live",
        },
        HALF,
        "",
    ),
    "own helper module": (
        lambda c: {
            "checked.ipynb": c.solved().set(ANSWER, "from helper import clean\n" + USES_HELPER),
            "helper.py": HELPER,
        },
        FULL,
        "",
    ),
    "helper cell": (
        lambda c: c.solved().set(ANSWER, USES_HELPER).add(HELPER, after=ANSWER),
        FULL,
        "",
    ),
    "broken scratch cells": (
        lambda c: (
            c.solved()
            .add("def (", after="imports")
            .add("1 / 0", after=TEST)
            .add("input('Name?')", after=TEST)
            .add("%no_such_magic", after=TEST)
        ),
        FULL,
        "",
    ),
    "magics and await": (
        lambda c: c.solved().set(
            ANSWER, f"!pip install langgraph\nimport asyncio\nawait asyncio.sleep(0)\n{MERGE}"
        ),
        FULL,
        "",
    ),
    "looks names up by itself": (
        lambda c: c.solved().set("quote_refund", REFUND.replace("LIMITS", "globals()['LIMITS']")),
        FULL,
        "",
    ),
    "names a demonstration in a string": (
        lambda c: c.solved().set(
            ANSWER, f"import typing\ndef f(x: 'shown'): ...\ntyping.get_type_hints(f)\n{MERGE}"
        ),
        FULL,
        "",
    ),
    "logs to stderr": (
        lambda c: c.solved().set(
            ANSWER, "import logging\n" + MERGE.replace("return", "logging.error('hi'); return")
        ),
        FULL,
        "",
    ),
    "answer copied": (lambda c: c.solved().copy(ANSWER), FULL, "repair"),
    "answer copied and fixed": (lambda c: half(c).copy(ANSWER, MERGE), FULL, "copies!"),
    "answer fixed below its test": (
        lambda c: half(c).copy(ANSWER, MERGE, after=TEST),
        FULL,
        "copies! repair",
    ),
    "starter kept below the answer": (
        lambda c: c.solved().copy(ANSWER, c.blank().cells[c.blank().at(ANSWER)]["source"]),
        FULL,
        "repair",
    ),
    "answer split": (
        lambda c: c.solved().set(ANSWER, USES_HELPER).copy(ANSWER, HELPER),
        FULL,
        "repair",
    ),
    "answer split in a function": (
        lambda c: c.solved().set(ANSWER, FIRST_HALF).copy(ANSWER, SECOND_HALF),
        FULL,
        "repair",
    ),
    "answer in a new cell": (
        lambda c: c.blank().set("quote_refund", REFUND).add(MERGE, after="imports"),
        FULL,
        "repair",
    ),
    "answer typed into the test": (
        lambda c: c.blank().set("quote_refund", REFUND).set(TEST, MERGE),
        FULL,
        "repair",
    ),
    "answer made markdown": (
        lambda c: c.solved().each(
            lambda it: it["id"] == ANSWER and it.update(cell_type="markdown")
        ),
        FULL,
        "repair",
    ),
    "answer deleted": (lambda c: c.solved().delete(ANSWER), [0, 1], "missing!"),
    "test copied": (lambda c: c.solved().copy(TEST), FULL, "repair"),
    "test split": (lambda c: c.solved().copy(TEST, ""), FULL, "repair"),
    "test deleted": (lambda c: c.solved().delete(TEST), FULL, "repair"),
    "test moved up": (lambda c: c.solved().move(TEST, after="imports"), FULL, "repair"),
    "test moved down": (lambda c: c.solved().move(TEST, after="quote_refund"), FULL, ""),
    "test rewritten": (lambda c: half(c).set(TEST, "4.0"), HALF, "repair"),
    "points raised": (
        lambda c: half(c).each(lambda it: it["metadata"].get("nbgrader", {}).update(points=99)),
        HALF,
        "",
    ),
    "only the answers left": (
        lambda c: c.solved().delete("title", "imports", "demonstration", TEST, "prose"),
        FULL,
        "repair",
    ),
    "needed cells deleted": (lambda c: c.solved().delete("limits", "more-limits"), FULL, "repair"),
    "metadata stripped": (lambda c: c.solved().each(strip), FULL, "repair"),
    "metadata mangled": (
        lambda c: c.solved().each(lambda cell: cell.update(metadata={"nbgrader": [None]})),
        FULL,
        "repair",
    ),
    "saved by Colab on Windows": (lambda c: c.solved().each(as_colab), FULL, ""),
    "saved with a BOM": (lambda c: {"checked.ipynb": "\ufeff" + c.solved().text()}, FULL, ""),
    "half an emoji": (lambda c: c.solved().add("print('\ud83d', '\\ud83d')", after=TEST), FULL, ""),
    "renamed": (lambda c: {"checked (1).ipynb": c.solved()}, FULL, "repair"),
    "named as the other lesson": (lambda c: {"plain.ipynb": c.solved()}, FULL, "repair"),
    "stripped and renamed in a folder": (
        lambda c: {"work/Untitled.ipynb.txt": c.solved().each(strip)},
        FULL,
        "repair",
    ),
    "beside a blank copy": (
        lambda c: {"checked.ipynb": c.blank(), "Copy of checked.ipynb": c.solved()},
        FULL,
        "copies repair",
    ),
    "beside a different copy": (
        lambda c: {"checked.ipynb": half(c), "checked (1).ipynb": c.solved()},
        HALF,
        "copies!",
    ),
    "not handed in": (lambda c: c.blank("plain"), NOTHING, "missing!"),
    "truncated": (
        lambda c: {
            "checked.ipynb": c.solved().text()[:-99],
            "plain.ipynb": c.blank("plain").set("double", DOUBLE),
        },
        [None, None],
        "unreadable!",
    ),
    "not a notebook": (lambda c: {"mine.ipynb": "<html>"}, [None, None], "unreadable!"),
    "too many cells": (
        lambda c: {"checked.ipynb": '{"cells": [' + '{"source": ""},' * 2000 + '{"source": ""}]}'},
        [None, None],
        "unreadable!",
    ),
    "exits": (lambda c: c.solved().add("exit()\nraise SystemExit", after="imports"), FULL, ""),
    "crashes after its answer": (
        lambda c: c.solved().set(ANSWER, f"{MERGE}\nimport os\nos._exit(1)"),
        FULL,
        "crash!",
    ),
    "answer crashes": (
        lambda c: c.solved().set(
            ANSWER, "import ctypes\n" + MERGE.replace("return", "ctypes.string_at(0); return")
        ),
        [None, 1],
        "crash!",
    ),
    "floods its output": (
        lambda c: c.solved().add("print('x' * 50_000_000)\ndisplay(*range(500))", after=TEST),
        FULL,
        "",
    ),
    "displays a script": (
        lambda c: c.solved().add(
            "from IPython.display import HTML\nHTML('<' + 'script>')", after=TEST
        ),
        FULL,
        "",
    ),
}
PLAIN = {
    "plain right": (DOUBLE, [2, 0.5, 0, 0]),
    "plain logs to stderr": (
        "import sys\n" + DOUBLE.replace("return", "print(n, file=sys.stderr); return"),
        [2, 0.5, 0, 0],
    ),
    "plain fails the hidden test": ("def double(n):\n    return n + 1", [0, 0, 0, 0]),
    "plain prints the hidden test": (
        "def double(n):\n    print(n, In[-1])\n    assert n < 9, n\n    return 2 * n",
        [0, 0.5, 0, 0],
    ),
    "plain hides its errors": (
        "shell = get_ipython()\nshell.showtraceback = shell._showtraceback = lambda *_, **__: 0\n"
        "shell.input_transformers_post.append(lambda lines: [])",
        [0, 0, 0, 0],
    ),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = SmallCourse(tmp_path_factory.mktemp("course"))
    for student, (make, _, _) in CHECKED.items():
        course.hand_in(student, make(course))
    for student, (source, _) in PLAIN.items():
        course.hand_in(student, course.blank("plain").set("double", source))
    course.hand_in("essayist", course.blank("plain").set("essay", "Because.").each(strip))
    copy = course.blank("plain")
    copy.cells.insert(copy.at("essay") + 1, new_markdown_cell("Because."))
    course.hand_in("writes below", copy)
    course.submitted = submitted(course)
    grade_class(course.root, MODULE)
    return course


def submitted(course):
    return {it: it.read_bytes() for it in (course.root / "submitted").rglob("*") if it.is_file()}


@pytest.mark.parametrize("student", CHECKED)
def test_submission_earns_what_its_answers_earn(course, student):
    _, scores, notes = CHECKED[student]
    assert (course.scores(student), course.notes(student)) == (scores, set(notes.split()))
    nbformat.validate(course.graded(student))


@pytest.mark.parametrize("student", PLAIN)
def test_plain_asserts_and_hidden_tests_count(course, student):
    assert course.scores(student, "plain") == PLAIN[student][1]


def test_written_answer_waits_for_the_instructor(course):
    assert course.scores("essayist", "plain") == [0, 0, None, 0]
    assert course.graded("essayist", "plain")["cells"][-3]["source"] == "Because."


def test_written_answer_in_a_new_cell_needs_a_look(course):
    assert course.scores("writes below", "plain")[2] is None
    assert course.notes("writes below", "plain") == {"missing!"}


def test_each_lesson_in_a_file_is_graded(course):
    assert course.scores("two lessons in one file", "plain")[:2] == [2, 0.5]


def test_syntax_error_is_reported_as_that(course):
    cell = next(it for it in course.graded("syntax error")["cells"] if it["id"] == TEST)
    [error] = cell["outputs"]
    assert error["evalue"] == "Your answer did not run. SyntaxError: expected ':', on line 1"


def test_score_below_the_saved_one_is_explained(course):
    [note] = read_notes(course.graded("saw more"))
    assert "earned 2. The saved notebook shows 4." in note["text"]
    assert "None means that the key must go" in note["text"]


def test_answer_cannot_read_a_hidden_test_from_the_history(course):
    assert "21 assert double(1) == 2\n" in course.printed("plain prints the hidden test", "plain")
    assert "42" not in course.printed("plain prints the hidden test", "plain")


def test_unreadable_notebook_costs_no_other(course):
    assert course.scores("truncated", "plain") == [2, 0.5, 0, 0]


def test_submitted_files_are_unchanged(course):
    assert submitted(course) == course.submitted


def test_check_cell_carries_the_result(course):
    cell = next(it for it in course.graded("partly right")["cells"] if it["id"] == TEST)
    data = cell["outputs"][-1]["data"]
    assert (data["text/plain"], data[RESULT_MIME]["status"]) == ("2.0", "failed")
    assert "2 of 4 points" in data["text/html"]


def test_output_is_cut(course):
    assert "The rest is cut" in course.printed("floods its output")
    assert len(str(course.graded("floods its output"))) < 50_000


def test_output_holds_no_markup_of_the_students(course):
    assert "<script>" not in str(course.graded("displays a script"))


def test_demonstration_runs_only_if_something_may_depend_on_it(course):
    assert "demonstrating" not in course.printed("right")
    assert "demonstrating" in course.printed("looks names up by itself")
    assert "demonstrating" in course.printed("names a demonstration in a string")
