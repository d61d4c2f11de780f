"""A student's first screen, second day, terminal and exchange, in real JupyterLab."""

import os
import re
import shutil
from unittest.mock import patch

import nbformat
import pytest
from playwright.sync_api import expect

from course_utils.paths import NOTEBOOKS
from course_utils.student.points import read_progress
from tests.browser.lab import jupyterlab
from tests.lessons import TASKS, lesson_path
from tests.student.lesson_files import FIRST, cell, editing, write_instructors_version

pytestmark = pytest.mark.release

RIGHT = next(task.reference for task in TASKS if task.id == "quote_refund")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The student's shell puts another Python first, and their class has an exchange."""
    home = tmp_path_factory.mktemp("home")
    (home / "pyenv").mkdir()
    (home / "pyenv/python").symlink_to(shutil.which("false"))
    for name in (".bashrc", ".bash_profile"):
        (home / name).write_text(f"export PATH={home}/pyenv:/usr/bin:/bin OWN_SETTING=kept\n")
    release = shutil.copytree(NOTEBOOKS / "1_state", home / "exchange/langgraph/outbound/1_state")
    write_instructors_version(release.parent / FIRST)
    (home / "exchange/langgraph/inbound").mkdir()
    (home / "config").mkdir()
    (home / "config/nbgrader_config.py").write_text(
        f"c.CourseDirectory.course_id = 'langgraph'\nc.Exchange.root = '{home}/exchange'"
    )
    with (
        patch.dict(os.environ, HOME=str(home), SHELL=shutil.which("bash")),
        jupyterlab(home, config=home / "config", student=True) as lab,
    ):
        lab.wait_until_open("index.ipynb")
        yield lab


def test_the_first_screen_is_the_index_alone(lab):
    assert lab.nbgrader_tools() == ["Assignment List"]
    assert not lab.page.evaluate(
        "jupyterapp.isPluginActivated('@jupyterlab/apputils-extension:announcements')"
    )
    index = nbformat.read(lab.folder / "index.ipynb", 4)
    progress = next(it.id for it in index.cells if it.source.endswith("progress()"))
    lab.run(progress)
    expect(lab.cell(progress)).to_contain_text("Next: 1. Typed state")
    lab.close()


def test_the_second_day(lab):
    lab.open(FIRST)
    lab.type_into("quote_refund", RIGHT)
    lab.run_all()
    feedback = lab.cell("quote_refund-check")
    expect(feedback).to_contain_text("✓ quote_refund")
    lab.close()
    score = read_progress(lab.folder)[0].score
    assert score > 0

    lab.open(FIRST)
    lab.run("quote_refund-check")
    expect(feedback := lab.cell("quote_refund-check")).to_contain_text("Run All Above Selected")
    lab.command("docmanager:save")
    assert read_progress(lab.folder)[0].score == score

    lab.type_into("quote_refund", "def quote_refund(state)\n    return {}")
    lab.run_all()
    expect(feedback).to_contain_text("The error above stopped the run")
    lab.run("quote_refund-check")
    expect(feedback).to_contain_text("SyntaxError on line 1: expected ':'")
    lab.close()
    assert read_progress(lab.folder)[0].score == score


def test_the_capstones_commands_work_in_the_terminal(lab):
    solved = lesson_path("16")
    shutil.copy(solved, lab.folder / "5_production")
    prose = "\n".join(it.source for it in nbformat.read(solved, 4).cells)
    export, serve = re.search(r"(lgcourse export .*)\n(python .*)\n", prose).groups()
    lab.command("terminal:create-new")
    terminal = lab.page.locator(".jp-Terminal")
    expect(terminal.locator(".xterm-screen")).to_be_visible()
    terminal.click()
    commands = (
        f"echo $OWN_SETTING; lgcourse start; cd 5_production; {export}; {serve} 0; echo Ended"
    )
    lab.page.keyboard.insert_text(f"({commands}) >said.txt 2>&1")
    lab.page.keyboard.press("Enter")
    log = lab.wait_for_file("said.txt")
    lab.wait_for(lambda: re.search("http://|Ended", log.read_text()))
    said = log.read_text()
    lab.page.keyboard.press("Control+c")
    assert said.startswith("kept\n") and "running already" in said and "http://" in said


def test_fetch_validate_and_submit_in_the_assignment_list(lab):
    wrong = "def quote_refund(state):\n    return '<b>all</b>'"
    with editing(lab.folder / FIRST) as notebook:
        cell(notebook, "quote_refund").source = wrong
    lab.command("nbgrader:open-assignment-list")
    assignments = lab.page.locator("#nbgrader-assignment-list")
    assignments.get_by_role("button", name="Fetch").click()
    assignments.locator("#fetched_assignments_list").get_by_text("1_state").click()
    verdict = lab.validate(assignments.get_by_role("button", name="Validate").first)
    assert "✗ quote_refund" in verdict and "<b>all</b>" in verdict
    assert "not attempted" in verdict and "Partial credit" not in verdict

    assignments.get_by_role("button", name="Submit").click()
    expect(assignments.locator("#submitted_assignments_list")).to_contain_text("1_state")
    handed_in = nbformat.read(lab.wait_for_file("exchange/*/inbound/*/01_*.ipynb"), 4)
    assert cell(handed_in, "quote_refund").source == wrong
    assert "def shipping" in cell(handed_in, "shipping").source
