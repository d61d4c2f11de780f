"""The package in a clean environment, far from any checkout."""

import csv
import os
import shutil
import subprocess
import sys

import nbformat
import pytest

from course_utils.notebook.cells import grade_id
from course_utils.paths import lessons_in
from tests.lessons import LESSONS, TASKS, student_path

pytestmark = pytest.mark.release


def run(*command, cwd=None):
    environment = os.environ | {"PATH": os.defpath}  # No environment is activated.
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def hand_in(folder, answers):
    notebook = nbformat.read(student_path(LESSONS[0]), 4)
    for cell in notebook.cells:
        cell.source = answers.get(grade_id(cell), cell.source)
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / LESSONS[0].name)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_gives_a_working_and_gradable_course(source, repository, tmp_path):
    home = tmp_path / "Zoë's año"
    scripts = home / "my env" / "bin"
    run(sys.executable, "-m", "venv", scripts.parent)
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(scripts / "python", "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, repository)
        [requirement] = tmp_path.glob("*.whl")
    run(scripts / "python", "-m", "pip", "install", "-q", requirement)
    shutil.rmtree(repository)
    lgcourse = scripts / "lgcourse"

    run(lgcourse, "start", "mön cours", "--no-launch", cwd=home)
    work = home / "mön cours"
    assert [path.name for path in lessons_in(work)] == [path.name for path in LESSONS]
    run(scripts / "jupyter", "execute", work / "index.ipynb", *lessons_in(work), cwd=work)
    run(lgcourse, "doctor", cwd=work)
    assert "Next: 1_state/01_typed_state.ipynb" in run(lgcourse, "status", cwd=work)
    show = "from course_utils import solution; print(solution('quote_refund'))"
    assert "def quote_refund" in run(scripts / "python", "-c", show, cwd=work)

    run(lgcourse, "init", "a cläss", cwd=home)
    tasks = [task for task in TASKS if task.lesson == LESSONS[0]]
    borrow = "exec(solution({!r}).text.removeprefix('```python').removesuffix('```'))"
    hand_in(home / "download" / "solver", {task.id: task.reference for task in tasks})
    hand_in(home / "download" / "borrower", {task.id: borrow.format(task.id) for task in tasks})
    course = home / "a cläss"
    run(lgcourse, "import", "1_state", home / "download", cwd=course)
    run(lgcourse, "grade", "1_state", cwd=course)
    run(scripts / "nbgrader", "export", "--to", "export.csv", cwd=course)
    with (course / "export.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == "1_state"]
    full = sum(task.check_cell["metadata"]["nbgrader"]["points"] for task in tasks)
    assert {row["student_id"]: float(row["score"]) for row in rows} == {
        "solver": full,
        "borrower": 0,
    }
