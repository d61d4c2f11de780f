import json

import pytest

from course_utils.display.progress import progress
from course_utils.errors import CourseError
from course_utils.notebook.results import RESULT_MIME
from course_utils.student.points import read_progress, status_text

FIRST, SECOND = "1_state/01_state.ipynb", "1_state/02_reducers.ipynb"


def check_cell(exercise, score=None, *, id=None, ran=1, points=4):
    status = {4: "passed", 0: "not_attempted"}.get(score, "failed")
    result = {
        "exercise": exercise,
        "status": status,
        "score": score,
        "max_score": 4,
        "criteria": [],
    }
    return {
        "cell_type": "code",
        "id": id or f"{exercise}-check",
        "source": [f'check("{exercise}", answer)'],
        "metadata": {"nbgrader": {"grade_id": f"{exercise}-check", "points": points}},
        "execution_count": ran,
        "outputs": [] if score is None else [{"data": {RESULT_MIME: result}}],
    }


def save(path, *cells, lesson=None, title="State", encoding="utf-8"):
    heading = {"cell_type": "markdown", "source": [f"# {title}\n", "Prose."], "metadata": {}}
    metadata = {"lgcourse": {"lesson": lesson}} if lesson else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"cells": [heading, *cells], "metadata": metadata}), encoding)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("release", "work"):
        save(tmp_path / name / FIRST, check_cell("quote"), check_cell("route"))
        save(tmp_path / name / SECOND, check_cell("merge"), title="`Reducers`")
    monkeypatch.setitem(read_progress.__globals__, "NOTEBOOKS", tmp_path / "release")
    return tmp_path / "work"


def scores(folder):
    return [(lesson.score, lesson.max_score) for lesson in read_progress(folder)]


def test_status_shows_points_and_what_comes_next(folder):
    save(folder / FIRST, check_cell("quote", 4), check_cell("route", 1), encoding="utf-8-sig")
    save(folder / SECOND, check_cell("merge", 0))
    assert status_text(folder).splitlines() == [
        "◐ State       5 of 8   to do: route",
        "○ Reducers    0 of 4",
        "",
        "5 of 12 points, as last saved.",
        f"Next: {FIRST}",
    ]
    save(folder / FIRST, check_cell("quote", 4), check_cell("route", 4))
    assert status_text(folder).endswith(f"Next: {SECOND}")
    save(folder / SECOND, check_cell("merge", 4))
    assert status_text(folder).endswith("You have finished the course.")


def test_a_copied_check_counts_once_and_a_deleted_one_is_still_owed(folder):
    save(folder / FIRST, check_cell("quote", 2), check_cell("quote", 4, id="copy", ran=9))
    assert scores(folder)[0] == (2, 8)


def test_without_ids_or_metadata_the_check_that_ran_last_counts(folder):
    cells = [
        check_cell("quote", 3, ran=7),
        check_cell("quote", 4, ran=2),
        check_cell("route", 4, ran=None),
    ]
    for cell in cells:
        cell["metadata"] = {"id": cell.pop("id")}  # as Colab saves a cell
    save(folder / FIRST, *cells)
    assert scores(folder)[0] == (7, 8)


@pytest.mark.parametrize("name", ["1_state/01_state (1).ipynb", "mine.ipynb"])
def test_a_lesson_brought_back_under_another_name_counts(folder, name):
    save(folder / name, check_cell("quote", 4), lesson="01_state")
    assert scores(folder) == [(4, 8), (0, 4)]
    assert status_text(folder).endswith(f"Next: {name}")


def test_an_instructors_points_and_lessons_count_and_scratch_notebooks_do_not(folder):
    save(folder / SECOND, check_cell("merge", 2, points=10))
    save(folder / "2_more/03_own.ipynb", check_cell("own", 4))
    save(folder / "1_state/Untitled.ipynb")
    assert scores(folder) == [(0, 8), (5, 10), (4, 4)]


@pytest.mark.parametrize("text", ["", '{"cells": [{"sou', "[]", '{"cells": [{"source": ""}]}'])
def test_an_unreadable_notebook_is_named_and_the_rest_count(folder, text):
    (folder / FIRST).write_text(text)
    save(folder / SECOND, check_cell("merge", 4))
    assert "01_state.ipynb cannot be read" in status_text(folder)
    assert scores(folder) == [(0, 8), (4, 4)]


def test_missing_lessons(folder):
    (folder / SECOND).unlink()
    assert "○ Reducers    0 of 4   not in this folder" in status_text(folder)
    with pytest.raises(CourseError, match="no lessons in"):
        status_text(folder / "elsewhere")


@pytest.mark.parametrize(("place", "prefix"), [(".", ""), ("1_state", "../")])
def test_the_view_links_to_lessons_from_the_index_and_from_a_lesson(
    folder, monkeypatch, place, prefix
):
    save(folder / "index.ipynb")
    save(folder / "2_more/a #b.ipynb", check_cell("own"), title="<Own>")
    monkeypatch.chdir(folder / place)
    html = progress()._repr_html_()
    assert f'Next: <a href="{prefix}{FIRST}">State</a>' in html
    assert f'<a href="{prefix}2_more/a%20%23b.ipynb">&lt;Own&gt;</a>' in html
