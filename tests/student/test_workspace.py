import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import about, fingerprint
from course_utils.paths import NOTEBOOKS, lessons_in
from course_utils.student import workspace
from tests.student.lesson_files import (
    FIRST,
    cell,
    editing,
    lgcourse,
    start,
    write_instructors_version,
)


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


def test_a_folder_from_version_1_gains_the_new_lessons_and_loses_nothing(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats/course-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "course/notebooks"  # What that version's `start` copied.
    with editing(folder / FIRST) as notebook:
        cell(notebook, "quote_refund").source = "quote_refund = 'mine'"
    (folder / ".env").write_text("COURSE_MODEL=offline")
    (folder / "1_state/notes.txt").write_text("mine")
    mine = {it: (folder / it).read_bytes() for it in (FIRST, ".env", "1_state/notes.txt")}

    assert f"{len(lessons_in(NOTEBOOKS)) - 16} notebooks added" in start(folder)
    assert {name: (folder / name).read_bytes() for name in mine} == mine
    for shipped in {NOTEBOOKS / "index.ipynb", *lessons_in(NOTEBOOKS)} - {NOTEBOOKS / FIRST}:
        copy = folder / shipped.relative_to(NOTEBOOKS)
        assert fingerprint(read_notebook(copy)) == fingerprint(read_notebook(shipped))


def test_an_instructors_version_stays(folder):
    write_instructors_version(folder / FIRST)
    posted = (folder / FIRST).read_bytes()
    assert "0 updated" in start(folder) and "your instructor" in start(folder)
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
    ("content", "reason"),
    [
        (older_release("# mine"), "your work"),
        (older_release()[:500], "cannot be read"),
        ('{"cells": []}', "elsewhere"),
        ("[]", "cannot be read"),
        ("", "cannot be read"),
        ('{"cells": [1]}', "cannot be read"),
    ],
    ids=["answered", "truncated", "no stamp", "not a notebook", "empty", "odd cells"],
)
def test_upgrade_keeps_whatever_may_be_work(folder, content, reason):
    (folder / FIRST).write_text(content, encoding="utf-8")
    assert re.search(f"Kept your .*{reason}.*\n  {FIRST}", start(folder))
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
