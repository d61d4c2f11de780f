import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import about, fingerprint
from course_utils.paths import NOTEBOOKS, lessons_in
from course_utils.student import workspace
from tests.lessons_live.backends import running
from tests.student.lesson_files import FIRST, lgcourse, start, write_instructors_version


@pytest.fixture
def folder(tmp_path):
    start(tmp_path / "mön cours")
    return tmp_path / "mön cours"


def older_release(typed=""):
    notebook = read_notebook(NOTEBOOKS / FIRST)
    notebook["cells"][0]["source"] = "# An older title"
    about(notebook).update(fingerprint=fingerprint(notebook), shipped=True)
    notebook["cells"][-2]["source"] += typed
    return json.dumps(notebook)


def test_start_copies_the_whole_course(folder):
    assert [p.name for p in lessons_in(folder)] == [p.name for p in lessons_in(NOTEBOOKS)]
    assert (folder / "index.ipynb").exists()


def test_start_adds_what_is_missing(folder):
    (folder / FIRST).unlink()
    assert "1 notebooks added, 0 updated" in start(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_upgrade_refreshes_an_untouched_lesson(folder, encoding):
    (folder / FIRST).write_text(older_release(), encoding=encoding)
    start(folder)
    assert read_notebook(folder / FIRST)["cells"] == read_notebook(NOTEBOOKS / FIRST)["cells"]


def test_a_later_version_refreshes_what_this_one_shipped(folder, tmp_path, monkeypatch):
    later = shutil.copytree(NOTEBOOKS, tmp_path / "later")
    write_instructors_version(later / FIRST)
    monkeypatch.setattr(workspace, "NOTEBOOKS", later)
    assert "0 notebooks added, 1 updated" in start(folder)


def test_an_instructors_version_stays(folder):
    write_instructors_version(folder / FIRST)
    posted = (folder / FIRST).read_bytes()
    assert "0 updated" in start(folder) and "such as your instructor" in start(folder)
    assert (folder / FIRST).read_bytes() == posted


def test_null_metadata_is_no_obstacle(folder):
    notebook = read_notebook(folder / FIRST)
    for part in (notebook, *notebook["cells"]):
        part["metadata"] = None
    (folder / FIRST).write_text(json.dumps(notebook))
    assert "0 updated" in start(folder)
    assert "○ 1. Typed state" in lgcourse("status", folder).output


def test_the_course_is_found_from_deep_inside_it(folder, monkeypatch):
    (folder / "1_state/old/tries").mkdir(parents=True)
    monkeypatch.chdir(folder / "1_state/old/tries")
    assert start().startswith(f"{folder}: 0 notebooks added")


def test_redirected_output_keeps_its_marks(folder):
    command = [sys.executable, "-c", "from course_utils.cli import main; main()", "status", folder]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert said.decode().startswith("○")


@pytest.mark.parametrize(
    "content",
    [older_release("# mine"), older_release()[:500], '{"cells": []}', "[]", "", '{"cells": [1]}'],
    ids=["answered", "truncated", "no stamp", "not a notebook", "empty", "odd cells"],
)
def test_upgrade_keeps_whatever_may_be_work(folder, content):
    (folder / FIRST).write_text(content, encoding="utf-8")
    assert "Kept your" in start(folder)
    assert (folder / FIRST).read_text(encoding="utf-8") == content


def test_start_keeps_the_outputs_of_a_current_lesson(folder):
    notebook = read_notebook(folder / FIRST)
    notebook["cells"][1]["execution_count"] = 1
    (folder / FIRST).write_text(json.dumps(notebook))
    start(folder)
    assert read_notebook(folder / FIRST) == notebook


def test_folder_that_cannot_be_made_is_a_message(tmp_path):
    (tmp_path / "file").touch()
    result = lgcourse("start", tmp_path / "file" / "course", "--no-launch")
    assert result.exit_code == 1 and "cannot be copied" in result.output


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "import course_utils.cli, course_utils.student.points",
            "langchain_core nbformat nbgrader",
        ),
        ("from course_utils import *", "nbgrader"),
    ],
)
def test_imports_stay_light(code, unwanted):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not set(loaded) & set(unwanted.split())


@pytest.mark.release
def test_start_opens_jupyterlab_on_the_index(tmp_path):
    environment = os.environ | {
        "BROWSER": f"{sys.executable} -c pass %s",
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime"),
    }
    command, log = (
        [sys.executable, "-c", "from course_utils.cli import main; main()"],
        tmp_path / "log",
    )
    with running([*command, "start"], log, "Control-C", cwd=tmp_path, env=environment):
        about = json.loads(next(tmp_path.glob("runtime/jpserver-*.json")).read_text())
        address = f"http://127.0.0.1:{about['port']}/?token={about['token']}"
        home = httpx2.get(address, trust_env=False)
    assert home.headers["location"].startswith("/lab/tree/index.ipynb")
    assert Path(about["root_dir"]) == tmp_path / "langgraph-course"
