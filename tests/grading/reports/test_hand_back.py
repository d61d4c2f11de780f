"""The files are read back here by the rules of Canvas's and Moodle's importers."""

import csv
import io
import re
import zipfile
from collections import defaultdict

import nbformat
import pytest

from course_utils.errors import CourseError
from course_utils.grading.handback import writing
from tests.grading.intake.downloads import (
    CANVAS,
    MOODLE,
    MOODLE_IN_GERMAN,
    moodle,
    roster,
    run,
    saved,
    zipped,
)
from tests.grading.reports.graded import answer_cell, check_cell

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")

EXPORT = CANVAS.replace("Module 1", "Week")
FROM_CANVAS = {
    "lopezana_4211_90731_a.ipynb": "a",
    "lopezana_4211_90732_b-1.ipynb": "b",
    "obriensean_LATE_4212_90733_work.zip": zipped({"a.ipynb": "a", "b.ipynb": "b"}),
}
FROM_MOODLE = {moodle("Ana López", 518): "a", moodle("Sean OBrien", 519): "s"}
GROUPS = "name,canvas_user_id,group_name\nAna López,4211,Team_1\nLi Wei,4213,Team_1"


@pytest.fixture(autouse=True)
def outdated(monkeypatch):
    """These scores are made up, so the grader would find them all out of date."""
    students = []
    monkeypatch.setattr(writing, "outdated_students", lambda *_: students)
    return students


def graded(group, files, *scores):
    if files:
        run(group.root, files, "week")
    students = sorted(it.name for it in group.root.glob("submitted/[!.]*"))
    for student, points in zip(students, scores, strict=True):
        group.add(student, points, [answer_cell(f"work_of = '{student}'"), check_cell()])


def hand_back(group, sheet, **options):
    return writing.write_hand_back(group.root, "week", saved(group.root, sheet), **options)


def grades(group):
    text = (group.root / "handback/week/grades.csv").read_text("utf-8")
    return list(csv.reader(io.StringIO(text)))


def texts(archive):
    for name in archive.namelist():
        content = archive.read(name)
        if name.endswith(".zip"):
            content = "".join(text for _, text in texts(zipfile.ZipFile(io.BytesIO(content))))
        elif name.endswith(".ipynb"):
            nbformat.validate(nbformat.reads(content.decode(), as_version=4))
        yield name, content if isinstance(content, str) else content.decode()


def feedback(group):
    """Whose work the files hold, by the numbers that the LMS reads from their names."""
    found = defaultdict(set)
    for name, text in texts(zipfile.ZipFile(group.root / "handback/week/feedback.zip")):
        numbers = tuple(part for part in name.split("_") if part.isdigit())
        found[numbers] |= set(re.findall(r"work_of.*?(?:'|&#39;)([\w-]+)", text))
    return found


def test_canvas_gets_scaled_scores_and_an_answer_to_each_upload(group):
    graded(group, FROM_CANVAS, (4, 3), (0, 0))
    summary = hand_back(group, EXPORT)
    assert grades(group) == [
        ["Student", "ID", "Section", "Week (9001)"],
        ["López, Ana", "4211", "A", "52.5"],
        ["O'Brien, Sean", "4212", "A", "0"],
    ]
    assert feedback(group) == {
        ("4211", "90731"): {"lopezana-4211"},
        ("4211", "90732"): {"lopezana-4211"},
        ("4212", "90733"): {"obriensean-4212"},
    }
    assert summary.endswith("\nLeft as they are:\n  Wei, Li (line 6): no work")


@pytest.mark.parametrize(("sheet", "grade"), [(MOODLE, "52.5"), (MOODLE_IN_GERMAN, "52,5")])
def test_moodle_gets_its_own_worksheet_filled_in(group, sheet, grade):
    graded(group, FROM_MOODLE, (4, 3), (4, None))
    assert "Sean O'Brien (line 3): not fully graded" in hand_back(group, sheet)
    headings, ana, *_ = csv.reader(io.StringIO(sheet.removeprefix("\ufeff")))
    assert grades(group) == [headings, [*ana[:4], grade, *ana[5:]]]
    assert zipfile.ZipFile(group.root / "handback/week/feedback.zip").namelist() == [
        f"Ana López_518_assignsubmission_file/{lesson}.html" for lesson in "ab"
    ]


def test_extra_credit_is_cut_to_what_moodle_accepts(group):
    graded(group, FROM_MOODLE, (4, 4), (4, 4))
    group.book.find_grade("sum-check", "a", "week", "Ana-López").extra_credit = 2
    group.book.db.commit()
    assert "75 was cut to the maximum" in hand_back(group, MOODLE)
    assert grades(group)[1][4] == "60"


@pytest.mark.parametrize("groups_first", [True, False])
def test_a_canvas_groups_score_goes_to_its_members(group, groups_first):
    roster(group.root, EXPORT)
    if groups_first:
        roster(group.root, GROUPS)
    graded(group, {"team_1_4211_90731_a.ipynb": "a"}, (4, 0))
    if not groups_first:
        assert "The work is called team_1. If that is a group" in hand_back(group, EXPORT)
        roster(group.root, GROUPS)
    hand_back(group, EXPORT)
    assert [(row[1], row[3]) for row in grades(group)[1:]] == [("4211", "30"), ("4213", "30")]
    assert list(feedback(group)) == [("4211", "90731")]
    scores = {name: row["score"] for name, row in group.write().items()}
    assert scores == {"alopez": "4", "lwei": "4", "sobrien": "", "team_1": "4"}


def test_a_moodle_groups_number_is_not_taken_for_a_participants(group):
    sheet = MOODLE.replace("Status", "Group").replace("Submitted", "Team A")
    graded(group, {moodle("Team A", 520): "a"}, (4, 0))
    hand_back(group, sheet.replace("No submission", "Team B"))
    assert [(row[0][-3:], row[4]) for row in grades(group)[1:]] == [("518", "30"), ("519", "30")]
    assert feedback(group) == {("518",): {"Team-A"}, ("519",): {"Team-A"}}


def test_work_that_came_another_way_is_found_through_the_roster(group):
    roster(group.root, EXPORT)
    graded(group, {"alopez/a.ipynb": "a", "stranger/a.ipynb": "s"}, (4, 4), (4, 4))
    summary = hand_back(group, EXPORT)
    assert grades(group)[1:] == [["López, Ana", "4211", "A", "60"]]
    assert "No feedback file" in summary and summary.endswith("to rows:\n  stranger")


def test_a_score_that_is_out_of_date_or_excused_is_not_handed_back(group, outdated):
    graded(group, FROM_CANVAS, (4, 3), (0, 0))
    outdated.append("obriensean-4212")
    with pytest.raises(CourseError, match="(?s)Nothing was written.*: excused.*out of date"):
        hand_back(group, EXPORT.replace("alopez,A,", "alopez,A,EX"))
    assert not (group.root / "handback").exists()


def test_a_worksheet_with_a_later_time_than_the_work_is_pointed_out(group):
    roster(group.root, MOODLE)
    graded(group, FROM_MOODLE, (4, 3), (4, 4))
    summary = hand_back(group, MOODLE.replace("Tuesday, 5", "Friday, 8"))
    assert (
        "upload:\n  Ana López (line 2): Moodle has newer work than was imported.\nLeft" in summary
    )


def test_the_column_is_asked_for_where_it_is_not_clear(group):
    graded(group, FROM_CANVAS, (4, 3), (0, 0))
    with pytest.raises(CourseError, match=r"--column:\n  Module 1 \(9001\)\n  Module 2 \(9002\)$"):
        hand_back(group, CANVAS)
    for name in ["module 2", "9002", "Module 2 (9002)"]:
        assert "8.75 replaces the sheet's 7.00" in hand_back(group, CANVAS, column=name)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (MOODLE.replace("Participant 5", "Participant 6"), "worksheet of another assignment"),
        (MOODLE.replace("60.00", ""), "gives no points.*--out-of"),
        ("id,name\na,Ana López", "neither Canvas's grade export nor"),
    ],
    ids=lambda _: "",
)
def test_the_wrong_sheet_is_refused(group, sheet, message):
    graded(group, FROM_MOODLE, (4, 3), (4, 4))
    with pytest.raises(CourseError, match=message):
        hand_back(group, sheet)


def test_what_a_student_typed_stays_text_in_the_worksheet(group):
    graded(group, FROM_MOODLE, (4, 3), (4, 4))
    hand_back(group, MOODLE.replace("Submitted", "=1+1"))
    assert grades(group)[1][3] == "'=1+1"
