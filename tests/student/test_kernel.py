"""What a learner is told in a real kernel, which is started as JupyterLab starts it."""

import os
from unittest.mock import patch

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbformat.v4 import new_code_cell, new_notebook, output_from_msg
from traitlets.config import Config

from course_utils.notebook.results import saved_results
from course_utils.student.jupyter import configure

pytestmark = pytest.mark.slow

SETUP = """
from course_utils import check, hint, solution
from course_utils.checking import Exercise, expect

SHIPPING = Exercise("shipping", hints=["Is 40 itself free?"])
SHIPPING.criterion("is free from 40")(lambda answer: expect(answer(40), 0, "It ships free."))
"""
RIGHT = "def shipping(subtotal):\n    return 0"
CHECK = "check(SHIPPING, shipping)"
CELLS = {"setup": SETUP, "given": "FREE = 0", "shipping": RIGHT, "test": CHECK, "late": "LATE = 1"}


class Kernel:
    def __init__(self, client):
        self.client = client

    def run_all(self, *sources, id=None):
        """Queue the cells at once. Returns the outputs of each."""
        outputs = {}
        for source in sources:
            content = {"code": source, "silent": False, "stop_on_error": len(sources) > 1}
            request = self.client.session.msg("execute_request", content, metadata={"cellId": id})
            self.client.shell_channel.send(request)
            outputs[request["msg_id"]] = []
        waiting = set(outputs)
        while waiting:
            message = self.client.get_iopub_msg(timeout=120)
            cell = message["parent_header"].get("msg_id")
            if message["content"].get("execution_state") == "idle":
                waiting.discard(cell)
            elif message["msg_type"] == "clear_output":
                outputs[cell].clear()
            elif message["msg_type"] in ("stream", "error", "display_data", "execute_result"):
                outputs[cell].append(output_from_msg(message))
        return list(outputs.values())

    def run(self, source, id=None):
        return self.run_all(source, id=id)[0]

    def score(self, source=CHECK):
        return [it["score"] for it in saved_results({"outputs": self.run(source, "test")})]


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.ipynb"
    cells = [new_code_cell(source, id=name) for name, source in CELLS.items()]
    nbformat.write(new_notebook(cells=cells, metadata={"lgcourse": {}}), path)
    with patch.dict(os.environ, JPY_SESSION_NAME=str(path)):
        configure(Config())
        manager, client = start_new_kernel(cwd=path.parent, startup_timeout=120)
    kernel = Kernel(client)
    kernel.first_output = kernel.run(CHECK, "test")
    yield kernel
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def kernel(fresh):
    fresh.run("%reset -f")
    assert fresh.run(SETUP, "setup")[-1].output_type != "error"
    fresh.run(RIGHT, "shipping")
    return fresh


def test_a_fresh_kernel_says_how_to_resume(fresh):
    error, advice = fresh.first_output
    assert error.ename == "NameError"
    assert "check` comes from a cell above" in advice.data["text/plain"]
    assert "Run All Above Selected Cell" in advice.data["text/plain"]


@pytest.mark.parametrize("name", ["FRE", "LATE"])
def test_a_misspelt_name_or_one_from_below_gets_no_such_advice(kernel, name):
    assert [it.output_type for it in kernel.run(name, "shipping")] == ["error"]


def test_an_answer_that_needs_a_skipped_cell_is_not_scored(kernel):
    kernel.run("def shipping(subtotal):\n    return FREE", "shipping")
    assert kernel.score() == []
    assert "`FREE` comes from a cell above" in str(kernel.run(CHECK, "test"))
    kernel.run(CELLS["given"], "given")
    assert kernel.score() == [1]


def test_the_first_cell_that_run_all_drops_says_so(kernel):
    for _ in range(2):
        _, first, second = kernel.run_all("import time; time.sleep(0.3); 1 / 0", "1", "2")
        assert "stopped the run" in first[0].data["text/plain"] and second == []


@pytest.mark.parametrize("defined", [True, False])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def shipping(subtotal)\n    return 0", "SyntaxError on line 1: expected ':'"),
        ("def shipping(subtotal):\nreturn 0", "IndentationError on line 2"),
        ("def shipping(subtotal):\n    x = 1\n  return x", "IndentationError on line 3"),
        ("def shipping(subtotal):\n    return await f()", "SyntaxError on line 2: 'await' outside"),
        ("def shipping(subtotal):\n    return “0”", "SyntaxError on line 2: invalid character"),
        ("def shipping(subtotal=1 / 0):\n    return 0", "ZeroDivisionError"),
    ],
)
def test_a_check_reports_why_its_answer_did_not_run(kernel, source, words, defined):
    if not defined:
        kernel.run("del shipping")
    kernel.run(source)
    for _ in range(2):
        [error] = kernel.run(CHECK, "test")
        assert words in error.traceback[0]
    kernel.run(RIGHT)
    assert kernel.score() == [1]


def test_a_misspelt_def_is_known_by_its_cell(kernel):
    kernel.run("deff quote_refund(state):\n    pass", "quote_refund")
    [error] = kernel.run('check("quote_refund", quote_refund)')
    assert "SyntaxError on line 1" in error.evalue


def test_other_errors_do_not_hold_up_a_check(kernel):
    kernel.run(RIGHT + "\n\nshipping()", "shipping")
    kernel.run("shipping(40")
    assert kernel.score() == [1]
    kernel.run("def shipping(")
    assert kernel.score(f"{RIGHT}\n{CHECK}") == [1]


def test_hint_and_solution_know_an_instructors_exercise(kernel):
    kernel.run(CHECK)
    hint = kernel.run('hint("shipping")')[0].data["text/plain"]
    assert "Is 40 itself free?" in hint and "solution" not in hint
    assert "not published" in kernel.run('solution("shipping")')[0].data["text/plain"]
    assert "run its check cell first" in kernel.run('hint("packing")')[0].evalue
