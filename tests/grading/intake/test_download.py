import io
import unicodedata
import zipfile
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbgrader.utils import parse_utc

from course_utils.errors import CourseError
from course_utils.grading.intake import files as lms_files
from course_utils.grading.intake import unpack as lms_unpack
from course_utils.grading.intake.author import Author
from course_utils.grading.intake.download import import_download
from tests.grading.intake.downloads import gradebook, moodle, placed, run, zipped


@pytest.mark.parametrize("wrapper", ["", "Downloads/Week 1/"])
@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("lopezana_42_907_01_typed_state.ipynb", "lopezana-42/01_typed_state.ipynb"),
        ("lopezana_LATE_42_907_01_typed_state-2.ipynb", "lopezana-42/01_typed_state.ipynb"),
        ("lópezana_42_907_my work (1).ipynb", "lópezana-42/my work (1).ipynb"),
        ("lopez_ana_late_42_907_a.ipynb", "lopez_ana-42/a.ipynb"),
        ("team3_42_907_2027_01_02_a.ipynb", "team3-42/2027_01_02_a.ipynb"),
        ("李明_42_907_helper-1.py", "李明-42/helper.py"),
        ("lopezana_42_907_data-2.csv", "lopezana-42/data-2.csv"),
        ("lopezana_42_text.html", "lopezana-42/text.html"),
        ("anon_x7Kq2_907_01_a.ipynb", "anon-x7Kq2/01_a.ipynb"),
        ("LATE_anon_12345_907_01_a.ipynb", "anon-12345/01_a.ipynb"),
        ("Ana López_518_assignsubmission_file_/01_a.ipynb", "Ana-López/01_a.ipynb"),
        ("Ana López_518_assignsubmission_file/work/01_a.ipynb", "Ana-López/01_a.ipynb"),
        ("Ana López_518_assignsubmission_file_01_2_a.ipynb", "Ana-López/01_2_a.ipynb"),
        ("O'Neil, Jo_5_assignsubmission_onlinetext_/text.html", "O-Neil-Jo/text.html"),
        ("Default group_assignsubmission_file/a.ipynb", "Default-group/a.ipynb"),
        ("प्रिया शर्मा_7_assignsubmission_file/a.ipynb", "प्रिया-शर्मा/a.ipynb"),
    ],
)
def test_names_that_canvas_and_moodle_give(root, wrapper, name, place):
    assert run(root, {wrapper + name: "work"}).unplaced == []
    assert placed(root) == {place: "work"}


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("wrapper", ["", "class/"])
def test_a_folder_a_student(root, packed, wrapper):
    files = {"j.smith/1_state/a.ipynb": "1", "Ann Lee/a.ipynb": "2", "Ann-Lee/a.ipynb": "3"}
    files = {wrapper + name: text for name, text in {**files, "stray.ipynb": "4"}.items()}
    if packed:
        outcome = run(root, files)
    else:
        zipfile.ZipFile(io.BytesIO(zipped(files))).extractall(root.parent / "in")
        outcome = import_download(root, "1_state", root.parent / "in")
    assert placed(root) == {
        "j.smith/a.ipynb": "1",
        "Ann-Lee/a.ipynb": "2",
        "Ann-Lee-2/a.ipynb": "3",
    }
    assert "stray.ipynb: its name and folder do not say whose it is" in outcome.summary()


@pytest.mark.parametrize(
    "name", ["ann/a.ipynb", "ann/1_state/a.ipynb", "ann/course/1_state/a.ipynb", "ann\\a.ipynb"]
)
def test_a_single_students_folder_is_not_taken_for_a_wrapper(root, name):
    run(root, {name: "work"})
    assert placed(root) == {"ann/a.ipynb": "work"}


def test_a_students_zip_is_opened_and_its_clutter_and_keys_are_left_out(root):
    inner = {
        "course/1_state/a.ipynb": "a",
        "course/1_state/data/x.csv": "x",
        "course/1_state/.ipynb_checkpoints/a-checkpoint.ipynb": "old",
        "course/2_context/b.ipynb": "b",
        "course/.env": "key",
        "__MACOSX/course/1_state/._a.ipynb": "fork",
    }
    run(root, {"ann_1_2_work.ZIP": zipped(inner), "ann_1_3_.env": "key", "__MACOSX/._x": ""})
    assert placed(root) == {
        "ann-1/a.ipynb": "a",
        "ann-1/data/x.csv": "x",
        "ann-1/course/2_context/b.ipynb": "b",
    }
    assert not list(root.rglob(".env"))


def test_files_of_one_name_are_all_kept(root):
    inner = zipped({"old/a.ipynb": "22", "new/A.ipynb": "333"})
    run(root, {"ann_1_2_a.ipynb": "1", "ann_1_3_more.zip": inner, "ann_1_4_a-1.ipynb": "4444"})
    assert placed(root) == {
        "ann-1/a.ipynb": "1",
        "ann-1/a (2).ipynb": "22",
        "ann-1/A (3).ipynb": "333",
        "ann-1/a-1.ipynb": "4444",
    }


@pytest.mark.parametrize("spelling", ["é".encode(), unicodedata.normalize("NFD", "é").encode()])
def test_an_accent_is_the_same_however_the_zip_spells_it(root, spelling):
    stand_in = "#" * len(spelling)
    archive = zipped({moodle(f"Jos{stand_in} Gil", 7): "work"})
    run(root, archive.replace(f"Jos{stand_in}".encode(), b"Jos" + spelling))
    assert placed(root) == {"José-Gil/a.ipynb": "work"}


def test_namesakes_stay_apart(root):
    run(root, {moodle("Li Wei", 7): "7", moodle("li wei", 8): "8"})
    assert placed(root) == {"Li-Wei-7/a.ipynb": "7", "li-wei-8/a.ipynb": "8"}


def test_a_namesake_in_a_later_download_does_not_replace_the_first(root):
    run(root, {moodle("Li Wei", 8): "8"})
    run(root, {moodle("Li Wei", 7): "7"})
    outcome = run(root, {moodle("Li Wei", 7): "7", moodle("Li Wei", 8): "8"})
    assert placed(root) == {"Li-Wei/a.ipynb": "8", "Li-Wei-7/a.ipynb": "7"}
    assert outcome.counts == {"unchanged": 2}


@pytest.mark.parametrize(
    ("first", "second", "student"),
    [
        (moodle("Li Wei", 7), moodle("Li Wei", 93), "Li-Wei"),
        ("leeann_42_1_a.ipynb", "kimann_42_2_a.ipynb", "leeann-42"),
    ],
)
def test_a_student_keeps_their_id_in_the_next_module(root, first, second, student):
    run(root, {first: "1"})
    run(root, {second: "2"}, "2_context")
    assert placed(root, "2_context") == {f"{student}/a.ipynb": "2"}


@pytest.mark.parametrize("name", ["leeann_42_1_a.ipynb", moodle("Ann Lee", 7)])
def test_a_student_on_the_roster_gets_the_rosters_id(root, name):
    with gradebook(root) as book:
        book.add_student("alee", first_name="Ann", last_name="Lee", lms_user_id="42")
    run(root, {name: "work"})
    assert placed(root) == {"alee/a.ipynb": "work"}


def test_importing_again_keeps_the_instructors_repair(root):
    run(root, {"ann_1_2_a.ipynb": "broken"})
    (root / "submitted/ann-1/1_state/a.ipynb").write_text("fixed")
    assert run(root, {"ann_1_2_a.ipynb": "broken"}).counts == {"unchanged": 1}
    assert placed(root) == {"ann-1/a.ipynb": "fixed"}


def test_a_newer_download_sets_the_earlier_work_aside(root):
    run(root, {"ann_1_2_a.ipynb": "a1", "ann_1_3_b.ipynb": "b1", "bo_2_4_a.ipynb": "bo"})
    (root / "autograded/ann-1/1_state").mkdir(parents=True)
    summary = run(root, {"ann_1_5_a-1.ipynb": "a2"}).summary()
    run(root, {"ann_1_6_a-2.ipynb": "a3"})
    assert placed(root) == {"ann-1/a.ipynb": "a3", "bo-2/a.ipynb": "bo"}
    shelf = root / "replaced/ann-1/1_state"
    assert [file.read_text() for file in sorted(shelf.rglob("*.ipynb"))] == ["a1", "b1", "a2"]
    assert "It had 2 notebooks, and the new one has 1." in summary
    assert not (root / "autograded/ann-1/1_state").exists()


def test_work_that_was_collected_another_way_is_not_lost(root):
    (root / "submitted/ann/1_state").mkdir(parents=True)
    (root / "submitted/ann/1_state/a.ipynb").write_text("collected")
    run(root, {"ann/a.ipynb": "imported"})
    assert (root / "replaced/ann/1_state/1/a.ipynb").read_text() == "collected"


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")
def test_a_late_mark_needs_a_due_date_and_goes_when_canvas_drops_it(root):
    files = {"ann_LATE_1_2_a.ipynb": "a", "late_2_3_LATE_a.ipynb": "b"}
    assert "Canvas marks 1 as late, but 1_state has no due date" in run(root, files).summary()
    with gradebook(root) as book:
        book.update_or_create_assignment("1_state", duedate="2030-01-31 23:00:00 UTC")
    assert run(root, files).counts == {"unchanged": 1, "with a new time": 1}
    stamp = placed(root)["ann-1/timestamp.txt"]
    assert parse_utc(stamp) == datetime(2030, 1, 31, 23, 0, 1)
    assert "late-2/timestamp.txt" not in placed(root)

    with gradebook(root) as book:
        book.add_student("ann-1")
        assert book.add_submission("1_state", "ann-1", timestamp=stamp).total_seconds_late == 1
    run(root, {"ann_1_2_a.ipynb": "a"})
    assert "ann-1/timestamp.txt" not in placed(root)
    with gradebook(root) as book:
        assert book.find_submission("1_state", "ann-1").total_seconds_late == 0


def test_a_student_cannot_supply_their_own_time(root):
    run(root, {"ann_1_2_Timestamp.txt": "1999", "ann_1_3_.import.json": "{"})
    assert placed(root) == {"ann-1/student_Timestamp.txt": "1999"}
    assert run(root, {"ann_1_2_Timestamp.txt": "1999"}).counts == {"unchanged": 1}


@pytest.mark.parametrize("name", ["../x.py", "a/../../x.py", "..\\x.py", "C:\\x.py", "{}/x.py"])
def test_an_entry_that_escapes_is_refused(root, name):
    bad = {name.format(root.parent): "bad"}
    outcome = run(root, {**bad, "ann_1_2_w.zip": zipped({**bad, "a.ipynb": "a"})})
    assert [line.endswith("leads outside the folder") for line in outcome.unplaced] == [True, True]
    assert not list(root.parent.rglob("x.py"))
    assert placed(root)["ann-1/a.ipynb"] == "a"


def test_a_folder_that_cannot_be_written_is_named(root):
    (root / "submitted").touch()
    with pytest.raises(CourseError, match="The import stopped.*submitted"):
        run(root, {"ann/a.ipynb": "a"})


def test_a_link_is_not_followed(root):
    (root.parent / "in/ann").mkdir(parents=True)
    (root.parent / "in/ann/a.ipynb").write_text("a")
    (root.parent / "in/ann/b.ipynb").symlink_to(root / "gradebook.db")
    outcome = import_download(root, "1_state", root.parent / "in")
    assert placed(root) == {"ann/a.ipynb": "a"}
    assert "ann/b.ipynb: it is a link" in outcome.summary()


def test_one_students_bad_files_cost_nobody_else(root):
    corrupt = zipped({"a.ipynb": "intact"}, zipfile.ZIP_STORED).replace(b"intact", b"broken")
    summary = run(
        root,
        {
            "a_1_1_w.zip": "not a zip",
            "b_2_2_w.zip": corrupt,
            "c_3_3_w.zip": zipped({"a.ipynb": "c"}, zipfile.ZIP_BZIP2),
            f"d_4_4_\x1b[2J{'x' * 300}.ipynb": "d",
            "e_5_5_a.ipynb": "e",
            "f/" * 30_000 + "a.ipynb": "f",
        },
    ).summary()
    assert placed(root).keys() == {"a-1/w.zip", "c-3/w.zip", "e-5/a.ipynb"}
    for words in [
        "a-1: w.zip is not a readable",
        "Bad CRC",
        "deflate",
        "d-4 handed in no notebook",
    ]:
        assert words in summary
    assert "folders deep" in summary
    assert "\x1b" not in summary


def test_a_student_past_the_limit_keeps_their_notebooks(root, monkeypatch):
    monkeypatch.setattr(lms_unpack, "MAX_STUDENT_BYTES", 50_000)
    inner = {f"venv/{n}.py": "" for n in range(300)} | {"film": "0" * 60_000, "z.ipynb": "work"}
    outcome = run(root, {"ann_1_2_w.zip": zipped(inner)})
    assert len(placed(root)) == 200
    assert placed(root)["ann-1/z.ipynb"] == "work"
    assert "and 101 more files would pass the limit" in outcome.unplaced[0]


@pytest.mark.parametrize(
    "files",
    [
        {"a_1_1_a.ipynb": "0" * 2000},
        {f"a_1_{n}_a.ipynb": "" for n in range(4)},
        {f"a_{n}_1_w.zip": zipped({"a.ipynb": "0" * 600}) for n in range(2)},
    ],
)
def test_a_download_past_the_limit_imports_nothing(root, monkeypatch, files):
    monkeypatch.setattr(lms_files, "MAX_DOWNLOAD_BYTES", 1000)
    monkeypatch.setattr(lms_files, "MAX_DOWNLOAD_FILES", 3)
    with pytest.raises(CourseError, match="nothing was imported"):
        run(root, files)
    assert sorted(path.name for path in root.iterdir()) == ["gradebook.db", "nbgrader_config.py"]


@pytest.mark.parametrize(
    ("files", "module", "message"),
    [
        (zipped({"ann/a.ipynb": "a"})[:-30], "1_state", "not a folder or a readable zip"),
        ({}, "1_state", "No submission was found"),
        ({"a.ipynb": "a"}, "1_state", "a.ipynb: its name and folder do not say whose"),
        ({"ann/a.ipynb": "a"}, "state", "no module 'state'. It has 1_state, 2_context"),
    ],
    ids=["damaged zip", "no submission", "no student", "no module"],
)
def test_mistakes_are_named(root, files, module, message):
    with pytest.raises(CourseError, match=message):
        run(root, files, module)


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=300))
def test_any_name_gives_a_safe_id(name):
    student = Author("Moodle", name).plain_id
    assert 0 < len(student.encode()) < 200
    assert student[0] not in ".-@"
    assert not set(student) & set("/\\*?[]+=,;:\"'<>#% \n")
