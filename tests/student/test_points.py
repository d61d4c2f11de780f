import json
import shutil
from types import SimpleNamespace

import nbformat
import pytest

from course_utils.display.progress import progress
from course_utils.errors import CourseError
from course_utils.notebook.results import RESULT_MIME
from course_utils.paths import NOTEBOOKS, SOLUTIONS
from course_utils.student.jupyter import keep_points
from course_utils.student.points import read_progress, status_text
from tests.student import lesson_files
from tests.student.lesson_files import cell, editing, result_output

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
    for check in cells:
        check["metadata"] = {"id": check.pop("id")}  # as Colab saves a cell
    save(folder / FIRST, *cells)
    assert scores(folder)[0] == (7, 8)


@pytest.mark.parametrize(
    "name", ["1_state/01_state (1).ipynb", "mine.ipynb", "1_state/a/b/x.ipynb"]
)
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


def test_a_copy_without_its_stamp_counts_once(folder):
    save(folder / "Copy of 01_state.ipynb", check_cell("quote", 4), title="My notes")
    save(folder / "2_more/03_own.ipynb", check_cell("own"), lesson="03_own")
    save(folder / "Copy of 03_own.ipynb", check_cell("own", 2))
    save(folder / ".ipynb_checkpoints/02_reducers.ipynb", check_cell("merge", 4))
    assert scores(folder) == [(4, 8), (0, 4), (2, 4)]


def test_two_added_lessons_may_share_a_file_name(folder):
    for week in ("8_week", "9_week"):
        save(folder / week / "extra.ipynb", check_cell("q1", 4), lesson="extra", title=week)
    assert scores(folder)[2:] == [(4, 4), (4, 4)]


def test_a_check_that_the_instructor_removed_is_not_owed(folder):
    save(folder / FIRST, check_cell("quote", 4), lesson="01_state")
    notebook = json.loads((folder / FIRST).read_text())
    notebook["metadata"]["lgcourse"]["fingerprint"] = "the instructor's"
    (folder / FIRST).write_text(json.dumps(notebook))
    assert scores(folder)[0] == (4, 4)


@pytest.fixture
def lesson(tmp_path):
    return shutil.copytree(NOTEBOOKS / "1_state", tmp_path / "1_state") / "01_typed_state.ipynb"


def test_the_published_solutions_earn_nothing(lesson, tmp_path):
    shutil.copytree(SOLUTIONS / "1_state", tmp_path / "solutions")
    assert [it.remark for it in read_progress(tmp_path)[:3]] == ["", "", ""]
    assert sum(it.score for it in read_progress(tmp_path)) == 0


@pytest.mark.parametrize("earlier", [{}, {"quote_refund": 1}])
def test_an_answer_without_a_result_is_not_run(lesson, tmp_path, earlier):
    with editing(lesson) as notebook:
        notebook.metadata.lgcourse.earlier_shares = earlier
        cell(notebook, "quote_refund").source = "def quote_refund(state): ..."
    to_do, not_run = read_progress(tmp_path)[0].remark.split("; ")
    assert not_run == "not run: quote_refund" and "quote_refund" not in to_do


def test_saving_keeps_a_result_until_there_is_a_new_one(lesson, tmp_path):
    def share_after_saving(*outputs):
        notebook = nbformat.read(NOTEBOOKS / lesson_files.FIRST, 4)  # As the browser has it.
        cell(notebook, "quote_refund-check").outputs = list(outputs)
        model = {"type": "notebook", "content": notebook}
        keep_points(model, lesson_files.FIRST, SimpleNamespace(root_dir=tmp_path))
        nbformat.write(notebook, lesson)
        return read_progress(tmp_path)[0].shares.get("quote_refund")

    assert share_after_saving(result_output("quote_refund", 3)) == 0.75
    assert [share_after_saving(), share_after_saving()] == [0.75, 0.75]
    assert share_after_saving(result_output("quote_refund", 1)) == 0.25
    assert share_after_saving(result_output("quote_refund", 0, "not_attempted")) is None
    assert share_after_saving() is None
