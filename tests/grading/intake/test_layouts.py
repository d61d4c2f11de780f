"""An import never merges two students, and never splits one."""

import pytest

from course_utils.errors import CourseError
from tests.grading.intake.downloads import CANVAS, gradebook, moodle, placed, roster, run, zipped

ONE, TWO = "01_typed_state.ipynb", "02_reducers.ipynb"
ATTEMPT = "Module_1_{}_attempt_2027-01-0{}-23-30-00"
SECTIONS = {f"{at}/{name}/{ONE}": name for at, name in ["Ax", "Ay", "Bz", "Bw"]}


@pytest.mark.parametrize("wrapper", ["", "hw1/", "Downloads/Module 1/", "1_state/"])
@pytest.mark.parametrize(
    "layout",
    [
        lambda name, text: {f"{name}.zip": zipped({ONE: text})},
        lambda name, text: {f"{name}.zip": zipped({f"langgraph-course/1_state/{ONE}": text})},
        lambda name, text: {f"{name}/{ONE}": text},
        lambda name, text: {f"{name}/work.zip": zipped({ONE: text})},
        lambda name, text: {f"{name} - {ONE}": text},
    ],
)
def test_students_are_found_below_any_folder(root, wrapper, layout):
    files = layout("Ana López", "a") | layout("bo", "b")
    outcome = run(root, {wrapper + name: content for name, content in files.items()})
    assert placed(root) == {f"Ana-López/{ONE}": "a", f"bo/{ONE}": "b"}
    assert "These names were taken for students: Ana López, bo." in outcome.summary()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (SECTIONS, "A could be one student, or hold the work of students called x, y"),
        (
            {f"{it}/{it}{n}/{name}": "" for it in "AB" for n, name in enumerate([ONE, TWO])},
            "A could",
        ),
        ({f"hw/ana_{ONE}": "", f"hw/bo_{ONE}": ""}, "hw could be one student"),
        ({f"hw/{ONE}": "", f"hw/ana/{ONE}": "", f"hw/bo/{ONE}": ""}, "hw could be one student"),
        ({f"hw/ana/{ONE}": "", f"hw/bo/{TWO}": ""}, "hw could be one student"),
        ({f"A/{moodle('Li', 7)}": "", f"B/{moodle('Li', 7)}": ""}, "from one student or from two"),
        ({"ana.zip": zipped({ONE: ""}), "ana (1).zip": zipped({ONE: ""})}, "one student or two"),
        ({f"team_101_421100_9073300_{ONE}": ""}, "user id could be 101 or 421100"),
        (
            {f"{it}_ana_attempt_2027-01-05-23-30-00.txt": "Name: Ana (ana)" for it in "AB"},
            "several assignments",
        ),
    ],
)
def test_an_ambiguous_layout_is_refused_with_its_cause(root, files, cause):
    with pytest.raises(CourseError, match=f"Nothing was imported.*{cause}"):
        run(root, files)
    assert not (root / "submitted").exists()


def test_a_students_own_folders_are_not_students(root):
    run(root, {f"ana/first/{ONE}": "1", f"ana/second/{TWO}": "2", f"bo/{ONE}": "b"})
    assert placed(root) == {f"ana/{ONE}": "1", f"ana/{TWO}": "2", f"bo/{ONE}": "b"}


def test_notebooks_with_another_extension_do_not_merge_their_students(root):
    run(root, {"hw/ana/work.json": "a", "hw/bo/work.json": "b"})
    assert placed(root) == {"ana/work.json": "a", "bo/work.json": "b"}


def test_names_that_are_alike_are_pointed_out(root):
    run(root, {f"Ana López - {ONE}": "", f"Bo - {ONE}": ""})
    assert "Ana-López and lopez-ana" in run(root, {f"lopez, ana/{ONE}": ""}).summary()


def test_a_roster_settles_sections_and_a_students_own_folders(root):
    roster(root, "id\nx\ny\nz\nw")
    run(root, SECTIONS | {f"A/x/old/{ONE}": "old"})
    assert placed(root) == {f"{it}/{ONE}": it for it in "xyzw"} | {
        "x/01_typed_state (2).ipynb": "old"
    }


@pytest.mark.parametrize("wrapper", ["", "gradebook_101/"])
def test_blackboard_gives_each_files_last_attempt_and_its_time(root, wrapper):
    files = {
        ATTEMPT.format("a_lopez", 5) + ".txt": "Name: Ana López (a_lopez)\nAssignment: Module_1",
        ATTEMPT.format("a_lopez", 5) + f"_{ONE}": "first",
        ATTEMPT.format("a_lopez", 5) + f"_{TWO}": "only",
        ATTEMPT.format("a_lopez", 6) + f"_{ONE}": "second",
        ATTEMPT.format("bo", 4) + f"_{ONE}": "bo",
    }
    run(root, {wrapper + name: text for name, text in files.items()}, timezone="Europe/Berlin")
    assert placed(root) == {
        f"a_lopez/{ONE}": "second",
        f"a_lopez/{TWO}": "only",
        "a_lopez/timestamp.txt": "2027-01-06 22:30:00 UTC",
        f"bo/{ONE}": "bo",
        "bo/timestamp.txt": "2027-01-04 22:30:00 UTC",
    }


@pytest.mark.parametrize("joint", ["/", " - "])
@pytest.mark.parametrize("number", ["", "N0123456 - "])
@pytest.mark.parametrize(
    "times",
    [
        ("Jan 5, 2027 930 PM", "Jan 5, 2027 1130 PM"),
        ("5 januari 2027 21:30", "5 januari 2027 23:30"),
    ],
)
def test_brightspaces_uploads_from_one_student_are_one_submission(root, joint, number, times):
    early, late = (f"4211-9073 - {number}Ana Lopez - {time}{joint}" for time in times)
    files = {early + ONE: "first", early + TWO: "only", late + ONE: "second", "index.html": ""}
    assert run(root, files, timezone="UTC").unplaced == []
    assert placed(root) == {
        f"Ana-Lopez-4211/{ONE}": "second",
        f"Ana-Lopez-4211/{TWO}": "only",
        "Ana-Lopez-4211/timestamp.txt": "2027-01-05 23:30:00 UTC",
    }


def test_canvas_groups_whose_names_end_in_numbers_stay_apart(root):
    files = {f"team_1_4211_90733_{ONE}": "1", "team_1_4211_90734_10_stream_modes.ipynb": "10"}
    run(root, files | {f"team_2_LATE_4212_90735_{ONE}": "2"})
    assert placed(root) == {
        f"team_1-4211/{ONE}": "1",
        "team_1-4211/10_stream_modes.ipynb": "10",
        f"team_2-4212/{ONE}": "2",
    }


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")
@pytest.mark.parametrize(
    ("hidden", "named", "student"),
    [
        (f"anon_x7Kq2_90733_{ONE}", f"lopezana_4211_90733_{ONE}", "lopezana-4211"),
        (f"4211_90733_{ONE}", f"lopezana_4211_90733_{ONE}", "lopezana-4211"),
        (moodle("Participant", 518, ONE), moodle("Ana López", 518, ONE), "Ana-López"),
    ],
)
def test_anonymous_work_takes_its_name_and_its_scores_along(root, hidden, named, student):
    run(root, {hidden: "work"})
    (before,) = (it.name for it in (root / "submitted").iterdir())
    with gradebook(root) as book:
        book.add_student(before)
        book.add_submission("1_state", before)
    run(root, {named: "work"})
    run(root, {hidden: "work"})
    assert placed(root) == {f"{student}/{ONE}": "work"}
    with gradebook(root) as book:
        assert [(it.id, len(it.submissions)) for it in book.students] == [(student, 1)]


def test_a_group_is_not_taken_for_the_member_whose_id_it_has(root):
    roster(root, CANVAS)
    roster(root, "name,canvas_user_id,group_name\nAna López,4211,Team_1\nLi Wei,4213,Team_1")
    run(root, {f"team_1_4211_90733_{ONE}": "ours", f"obriensean_4212_90734_{ONE}": "mine"})
    assert placed(root) == {f"team_1/{ONE}": "ours", f"sobrien/{ONE}": "mine"}


@pytest.mark.parametrize(("name", "encoding"), [("José Gil", "cp850"), ("山田 太郎", "cp932")])
def test_a_name_in_a_legacy_encoding_is_refused_until_the_encoding_is_given(root, name, encoding):
    stand_in = "#" * len(name.encode(encoding))
    archive = zipped({moodle(stand_in, 7): "a"}).replace(stand_in.encode(), name.encode(encoding))
    with pytest.raises(CourseError, match="not in UTF-8.*--encoding"):
        run(root, archive)
    run(root, archive, encoding=encoding)
    assert placed(root) == {f"{name.replace(' ', '-')}/a.ipynb": "a"}


def test_the_repositorys_solved_lessons_are_no_submission(root):
    repository = {
        f"repo/solutions/1_state/{ONE}": "### BEGIN SOLUTION",
        f"repo/notebooks/1_state/{ONE}": "blank",
    }
    run(
        root,
        {"ann_1_2_a.zip": zipped(repository), "bo_2_3_a.zip": zipped({f"solutions/{ONE}": "b"})},
    )
    assert placed(root) == {f"ann-1/{ONE}": "blank", f"bo-2/{ONE}": "b"}
