import os
import shutil
from pathlib import Path
from unittest.mock import patch

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeError, ExchangeFactory
from traitlets.config import Config

from course_utils.notebook.metadata import about
from course_utils.paths import NOTEBOOKS
from course_utils.student.jupyter import configure
from course_utils.student.points import read_progress
from tests.student.lesson_files import (
    FIRST,
    cell,
    editing,
    result_output,
    start,
    write_instructors_version,
)

ANSWER = "def quote_refund(state):\n    return {'refund': half(state)}  # ½"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """The student is in their home folder, as on a hub."""
    course = tmp_path / "exchange/langgraph"
    (course / "inbound").mkdir(parents=True)
    module = shutil.copytree(NOTEBOOKS / "1_state", course / "outbound/1_state")
    write_instructors_version(module.parent / FIRST)
    (module / "my_exercises.py").write_text("FIRST = 1")
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    return module


@pytest.fixture
def mine(release):
    start()
    path = Path("langgraph-course", FIRST).resolve()
    with editing(path) as notebook:
        answer = cell(notebook, "quote_refund")
        answer.source = ANSWER
        notebook.cells.insert(notebook.cells.index(answer), new_code_cell("half = print"))
        cell(notebook, "quote_refund-check").outputs = [result_output("quote_refund", 2)]
    return path


def exchange(release, action):
    c = Config()
    with patch.dict(os.environ):
        configure(c)
    c.Exchange.root, c.Exchange.cache = str(release.parents[2]), str(release.parents[3] / "cache")
    course = CourseDirectory(course_id="langgraph", assignment_id=release.name)
    make = getattr(ExchangeFactory(config=c), action)
    return make(coursedir=course, authenticator=Authenticator(), config=c).start()


def offers_fetch(release):
    [listed] = exchange(release, "List")
    return listed["status"] == "released"


def sources(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return [it.source for it in notebook.cells]


def test_a_student_who_has_begun_hands_in_the_instructors_version(release, mine):
    before, score = mine.read_bytes(), read_progress(mine.parents[1])[0].score
    assert offers_fetch(release)
    with pytest.raises(ExchangeError, match="Fetch it, which keeps your answers"):
        exchange(release, "Submit")
    assert not any(release.parents[1].glob("inbound/*"))

    exchange(release, "FetchAssignment")
    assert not offers_fetch(release)
    assert "0 notebooks added, 0 updated.\n" in start() and "Kept" not in start()
    exchange(release, "Submit")

    [handed_in] = release.parents[1].glob("inbound/*/01_typed_state.ipynb")
    expected = sources(release / mine.name)
    at = [it.id for it in nbformat.read(release / mine.name, 4).cells].index("quote_refund")
    expected[at : at + 1] = ["half = print", ANSWER]
    assert sources(handed_in) == expected
    assert (handed_in.parent / "my_exercises.py").exists()
    assert read_progress(mine.parents[1])[0].score == score > 0
    assert [it.read_bytes() for it in mine.parents[1].glob("before-fetch/*/*")] == [before]


def test_a_second_release_reaches_the_student_and_loses_nothing(release, mine):
    exchange(release, "FetchAssignment")
    with editing(mine) as notebook:
        cell(notebook, "shipping").source = "def shipping(): return 5"
        notebook.cells[1].source += "\n# an edit to a given cell"
    write_instructors_version(release / mine.name, exercise="packing")
    (release / "my_exercises.py").write_text("SECOND = 2")
    assert offers_fetch(release)
    exchange(release, "FetchAssignment")

    text = "\n".join(sources(mine))
    for part in (ANSWER, "half = print", "def shipping(): return 5", "def packing", "an edit to"):
        assert text.count(part) == 1, part
    assert (mine.parent / "my_exercises.py").read_text() == "SECOND = 2"
    assert len(list(mine.parents[1].glob("before-fetch/*/*"))) == 2


def test_fetching_again_changes_only_what_is_missing(release, mine):
    exchange(release, "FetchAssignment")
    (mine.parent / "my_exercises.py").write_text("MINE = 1")
    (mine.parent / "02_reducers.ipynb").unlink()
    before = mine.read_bytes()
    exchange(release, "FetchAssignment")
    assert mine.read_bytes() == before and (mine.parent / "02_reducers.ipynb").exists()
    assert (mine.parent / "my_exercises.py").read_text() == "MINE = 1"


def test_answers_are_found_in_a_notebook_without_metadata(release, mine):
    with editing(mine) as notebook:
        for part in (notebook, *notebook.cells):
            part.metadata = {}
    exchange(release, "FetchAssignment")
    assert cell(nbformat.read(mine, 4), "quote_refund").source == ANSWER
    assert len(sources(mine)) == len(sources(release / mine.name)) + 1


def test_a_broken_notebook_is_set_aside(release, mine):
    mine.write_text('{"cells": [')
    exchange(release, "FetchAssignment")
    assert sources(mine) == sources(release / mine.name)
    assert [it.read_text() for it in mine.parents[1].glob("before-fetch/*/*")] == ['{"cells": [']


def test_start_after_fetch_uses_the_same_folder(release):
    exchange(release, "FetchAssignment")
    start()
    assert Path("index.ipynb").exists() and not Path("langgraph-course").exists()
    assert about(nbformat.read(FIRST, 4)) == about(nbformat.read(release.parent / FIRST, 4))


def test_another_courses_assignment_is_left_to_nbgrader(release):
    other = release.with_name("essay")
    other.mkdir()
    (other / "essay.txt").write_text("Write here.")
    exchange(other, "FetchAssignment")
    (other / "essay.txt").write_text("Write more here.")
    assert not offers_fetch(other)
    with pytest.raises(ExchangeError, match="already have a copy"):
        exchange(other, "FetchAssignment")
