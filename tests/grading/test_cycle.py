"""nbgrader's whole cycle, and then the LMS route, in a folder that `lgcourse init` made."""

import csv
import json
import re
import shutil
import sys
from contextlib import chdir, suppress
from io import StringIO

import pytest
from click.testing import CliRunner
from jupyter_core.application import NoStart
from nbgrader.apps.nbgraderapp import NbGraderApp
from nbgrader.validator import Validator

from course_utils.cli import main
from course_utils.grading.run.kernel.confinement import obstacle
from course_utils.notebook.cells import STARTER_BLOCK, grade_id
from course_utils.notebook.files import read_notebook
from course_utils.paths import SOLUTIONS
from tests.grading.test_course import with_only

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="nbgrader has no exchange on Windows"),
    pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning"),
]

MODULE, LESSON = "1_state", "01_typed_state"
SOLVED = {grade_id(c): c for c in read_notebook(SOLUTIONS / MODULE / f"{LESSON}.ipynb")["cells"]}
FULL = sum(cell["metadata"].get("nbgrader", {}).get("points", 0) for cell in SOLVED.values())


def reference(name):
    return re.sub(r"(?m)^ *###.*\n?", "", STARTER_BLOCK.sub("", SOLVED[name]["source"]))


ANSWERS = {
    "perfect": {
        name: reference(name)
        for name, cell in SOLVED.items()
        if name and cell["metadata"]["nbgrader"]["solution"]
    },
    # All 3 points of the first, and 2 of 3 for paying a refund of 0.
    "partial": {
        "quote_refund": reference("quote_refund"),
        "route_claim": reference("route_claim").replace("== 0", "< 0"),
    },
    "blank": {},
}
SCORES = {"perfect": FULL, "partial": 5, "blank": 0}


def nbgrader(folder, *arguments):
    """The `nbgrader` command, in this process to save importing it each time."""
    app = NbGraderApp.instance()
    try:
        with chdir(folder), suppress(NoStart):  # How Jupyter ends once a subcommand has run.
            app.initialize(list(arguments))
            app.start()
    finally:
        app.reset()


def lgcourse(folder, *arguments):
    with chdir(folder):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def scores_in(path, student_column):
    with path.open(encoding="utf-8-sig") as file:
        return {row[student_column]: float(row["score"]) for row in csv.DictReader(file)}


@pytest.fixture
def root(tmp_path, monkeypatch):
    with_only(f"{MODULE}/{LESSON}.ipynb", tmp_path, monkeypatch)
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    lgcourse(tmp_path, "init", "cours d'été")
    root = tmp_path / "cours d'été"
    with (root / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Grader.confine = {not obstacle()}\n")
    return root


@pytest.mark.slow
def test_the_cycle(root, tmp_path, monkeypatch):
    nbgrader(root, "generate_assignment", MODULE, "--force")
    nbgrader(root, "release_assignment", MODULE)
    exchange = ["--course=langgraph", f"--Exchange.root={root / 'exchange'}", "--Exchange.cache=c"]
    for student, answers in ANSWERS.items():
        home = tmp_path / "class" / student
        home.mkdir(parents=True)
        nbgrader(home, "fetch_assignment", MODULE, *exchange)
        copy = home / MODULE / f"{LESSON}.ipynb"
        notebook = read_notebook(copy)
        for cell in notebook["cells"]:
            cell["source"] = answers.get(grade_id(cell), cell["source"])
        if student == "partial":
            script = "<img src=x onerror=alert(1)>"
            notebook["cells"].append(
                {"cell_type": "markdown", "id": "mine", "metadata": {}, "source": script}
            )
        copy.write_text(json.dumps(notebook))
        nbgrader(home, "submit", MODULE, f"--student={student}", *exchange)

    monkeypatch.setattr(Validator, "stream", StringIO())
    nbgrader(tmp_path / "class/perfect", "validate", f"{MODULE}/{LESSON}.ipynb")
    assert "passes all the tests" in Validator.stream.getvalue()

    (handed_in,) = root.glob("exchange/langgraph/inbound/blank+*")
    (handed_in / "seed.txt").symlink_to(root / ".grading-seed")
    nbgrader(root, "collect", MODULE)
    assert not list(root.glob("submitted/*/*/seed.txt"))
    nbgrader(root, "autograde", MODULE)
    nbgrader(root, "generate_feedback", MODULE)
    nbgrader(root, "export")
    assert scores_in(root / "grades.csv", "student_id") == SCORES
    nbgraders = (root / f"feedback/partial/{MODULE}/{LESSON}.html").read_text("utf-8")
    assert "A refund of 0 is declined" in nbgraders
    assert "onerror" not in nbgraders

    shutil.rmtree(root / "feedback")
    lgcourse(root, "grade", MODULE)
    assert scores_in(root / f"reports/{MODULE}.csv", "student") == SCORES
    nbgrader(root, "release_feedback", MODULE)
    nbgrader(tmp_path / "class/partial", "fetch_feedback", MODULE, "--student=partial", *exchange)
    (fetched,) = tmp_path.glob(f"class/partial/{MODULE}/feedback/*/{LESSON}.html")
    assert "Feedback for partial" in fetched.read_text("utf-8")

    # The partial student's work comes again through Canvas, late, under another name.
    with (root / "nbgrader_config.py").open("a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    nbgrader(root, "db", "assignment", "add", MODULE, "--duedate=2099-01-01 00:00:00 UTC")
    (tmp_path / "canvas").mkdir()
    for name in ["josé_7_1_my work.ipynb", f"slow_LATE_8_2_{LESSON}-1.ipynb"]:
        shutil.copy(tmp_path / f"class/partial/{MODULE}/{LESSON}.ipynb", tmp_path / "canvas" / name)
    assert "2 new" in lgcourse(root, "import", MODULE, str(tmp_path / "canvas"))
    lgcourse(root, "grade", f"solutions/{MODULE}/")
    with_canvas = SCORES | {"josé-7": 5, "slow-8": 0}
    assert scores_in(root / f"reports/{MODULE}.csv", "student") == with_canvas

    # Imported work does not keep the others' feedback from the exchange.
    shutil.rmtree(root / "exchange/langgraph/feedback")
    nbgrader(root, "release_feedback", MODULE)
    assert len(list(root.glob("exchange/langgraph/feedback/*.html"))) == len(SCORES)
