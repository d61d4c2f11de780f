import io
import unicodedata

import openpyxl
import pytest

from course_utils.errors import CourseError
from course_utils.grading.intake.times import read_time
from tests.grading.intake.downloads import (
    CANVAS,
    MOODLE,
    MOODLE_IN_GERMAN,
    gradebook,
    moodle,
    placed,
    roster,
    run,
)

LIST = "id,First name,Last name\nalopez,Ana,López\nsobrien,Sean,O'Brien\nlwei,Li,Wei\n"
CLASS = {"alopez": "Ana López", "sobrien": "Sean O'Brien", "lwei": "Li Wei"}


def students(root):
    with gradebook(root) as book:
        return {it.id: f"{it.first_name} {it.last_name}".strip() for it in book.students}


def workbook(text):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in text.splitlines():
        book.active.append(line.split(","))
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        LIST,
        LIST.encode("utf-8-sig"),
        LIST.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        LIST.replace(",", "\t").encode("utf-16"),
        unicodedata.normalize("NFD", LIST),
        "Class list,,\n,,\n" + LIST.replace(",", " , ") + ",,\n",
        LIST + "---,,\n",
        "sep=;\n" + LIST.replace(",", ";"),
        workbook(LIST),
        CANVAS,
        CANVAS.replace("Student,ID", "LastName,FirstName,ID")
        .replace("\n,", "\n,,")
        .replace("Possible,", "Possible,,")
        .replace('"', ""),
    ],
    ids=lambda _: "",
)
def test_a_list_reads_the_same_however_it_was_saved(root, content):
    assert "3 new, 0 already" in roster(root, content)
    assert students(root) == CLASS
    assert "0 new, 3 already" in roster(root, content)


@pytest.mark.parametrize(
    "name", ["Sean OBrien", "O’BRIEN,  Sean", "López Ana", "Ana Lo\u0301pez", "ana lopez"]
)
def test_a_name_matches_however_it_is_spelled(root, name):
    roster(root, LIST)
    run(root, {moodle(name, 7): "work"})
    assert placed(root) == {f"{'sobrien' if 'Sean' in name else 'alopez'}/a.ipynb": "work"}


def test_whoever_is_not_matched_is_listed(root):
    roster(root, LIST + "lwei2,Wei,Li\n")
    summary = run(root, {moodle("Li Wei", 7): "a", moodle("Bo Ek", 8): "b"}).summary()
    assert "not matched to the roster:\n  Bo-Ek\n  Li-Wei, who could be lwei or lwei2" in summary
    summary = roster(root, "Name\nAna López\nLi Wei\n")
    assert "Li Wei (line 3) could be lwei or lwei2" in summary
    assert "not matched in this file:\n  lwei\n  lwei2\n  sobrien" in summary


@pytest.mark.parametrize("worksheet", [MOODLE, MOODLE_IN_GERMAN], ids=["English", "German"])
@pytest.mark.parametrize("order", [1, -1], ids=["roster first", "import first"])
def test_the_worksheet_gives_the_times_of_submission(root, worksheet, order):
    steps = [
        lambda: roster(root, LIST),
        lambda: roster(root, worksheet, timezone="Europe/Berlin"),
        lambda: run(root, {moodle("Ana López", 518): "a", moodle("Sean OBrien", 519): "s"}),
    ]
    for step in steps if order == 1 else [steps[2], *steps[:2]]:
        step()
    assert placed(root) == {
        "alopez/a.ipynb": "a",
        "alopez/timestamp.txt": "2027-01-05 22:30:00 UTC",
        "sobrien/a.ipynb": "s",
        "sobrien/timestamp.txt": "2027-01-05 23:10:00 UTC",
    }
    assert students(root).keys() == CLASS.keys()


def test_a_resubmission_does_not_get_the_time_of_an_older_worksheet(root):
    roster(root, MOODLE)
    run(root, {moodle("Ana López", 518): "first"})
    run(root, {moodle("Ana López", 518): "second"})
    assert placed(root) == {"Ana-López/a.ipynb": "second"}
    roster(root, MOODLE.replace("Tuesday, 5", "Thursday, 7"), timezone="UTC")
    assert placed(root)["Ana-López/timestamp.txt"] == "2027-01-07 23:30:00 UTC"


def test_namesakes_keep_their_ids_although_moodle_numbers_them_anew(root):
    twins = MOODLE.replace("Ana López", "Li Wei")
    roster(root, twins)
    run(root, {moodle("Li Wei", 518): "ana's", moodle("Li Wei", 520): "li's"})
    roster(root, twins.replace("518", "699").replace("520", "601"))
    run(root, {moodle("Li Wei", 699): "ana's", moodle("Li Wei", 601): "li's"}, "2_context")
    first, second = (
        {name: text for name, text in placed(root, module).items() if ".ipynb" in name}
        for module in ("1_state", "2_context")
    )
    assert first == second == {"Li-Wei-518/a.ipynb": "ana's", "Li-Wei-520/a.ipynb": "li's"}


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("Tuesday, 5 January 2027, 11:30 PM", "2027-01-05T23:30:00"),
        ("Tuesday, January 5, 2027, 12:05 AM", "2027-01-05T00:05:00"),
        ("martes, 5 de enero de 2027, 23:30", "2027-01-05T23:30:00"),
        ("mardi 5 janvier 2027, 23:30", "2027-01-05T23:30:00"),
        ("вторник, 5 января 2027, 23:30", "2027-01-05T23:30:00"),
        ("2027年 01月 5日(火曜日) 23:30", "2027-01-05T23:30:00"),
        ("2027-01-05 23:30", "2027-01-05T23:30:00"),
        ("25.01.2027 23:30", "2027-01-25T23:30:00"),
        ("05/01/2027 23:30", ""),
        ("5 January 2027", ""),
    ],
)
def test_times_in_the_teachers_language(text, time):
    assert read_time(text) == time


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row of headings"),
        ("Ana,López\nLi,Wei", "no row of headings"),
        ("id,name\n", "no students"),
        ("id,name\na,Ana\na,Bo", r"Ana \(line 2\) and Bo \(line 3\) both have a"),
        ("id,name\na,López, Ana", "Line 2 .* does not fit"),
        ('id,name\na,"Ana\nb,Bo', "Line 2 .* missing quotation"),
        (MOODLE.replace("Tuesday, 5 January 2027,", "05/01/2027"), "line 2 .* not one clear date"),
        (workbook(LIST)[:-40], "cannot be read|no row of headings"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_is_unclear_adds_nobody(root, content, message):
    with pytest.raises(CourseError, match=message):
        roster(root, content)
    assert students(root) == {}
