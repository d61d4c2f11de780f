import pytest
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell
from nbgrader.server_extensions.formgrader.handlers import template_path

from course_utils.errors import CourseError
from course_utils.grading.course import create_course, open_course
from tests.grading.reports.graded import PROSE, answer_cell, check_cell
from tests.grading.test_course import LESSON, with_only

pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")

ATTACK = (
    "<script>alert(1)</script><img src='http://127.0.0.1:9/a' onerror=alert(1)></div></main>"
    "<a href='javascript:alert(1)'>a</a><iframe src=b></iframe><style>*{display:none}</style>"
    "<meta http-equiv=refresh content='0;url=c'><b style='position:fixed'>[d](javascript:alert(1))"
)
PICTURE = "iVBORw0KGgo="


def hostile_cells():
    outputs = [
        new_output("stream", text=ATTACK + "\ud83d"),
        new_output("error", ename=ATTACK, evalue=ATTACK, traceback=[ATTACK]),
        new_output("display_data", {"image/png": f'">{ATTACK}'}),
        new_output("display_data", {"text/plain": ATTACK, "application/javascript": "alert(1)"}),
    ]
    pasted = {"my plot.png": {"image/png": PICTURE}}
    return [
        new_markdown_cell(ATTACK),
        new_markdown_cell(ATTACK * 200),
        new_markdown_cell("![plot](<attachment:my plot.png>)", attachments=pasted),
        new_raw_cell(ATTACK),
        new_code_cell(ATTACK, outputs=outputs),
        check_cell("failed", ATTACK, html=ATTACK),
    ]


def assert_inert(page):
    for tag in page.find_all():
        assert tag.name not in {"script", "iframe", "style", "meta", "link"}
        assert not [name for name in tag.attrs if name.startswith("on")]
        assert tag.get("src", "data:image/").startswith("data:image/")
        assert ":" not in tag.get("href", "")
        assert "position" not in tag.get("style", "")


def test_only_work_that_earned_nothing_is_a_zero(group):
    group.add("zero", (0, 0))
    group.add("stuck", (3, None))
    group.add("half", (2.5, "missing"))
    group.add("pdf", ("missing", "missing"))
    group.book.add_student("away")
    (group.root / "submitted/waiting/week").mkdir(parents=True)
    columns = ["status", "score", "a: sum", "b: sum", "needs a look"]
    assert {name: [row[it] for it in columns] for name, row in group.write().items()} == {
        "zero": ["graded", "0", "0", "0", ""],
        "stuck": ["not fully graded", "", "3", "not graded", "yes"],
        "half": ["partly missing", "2.5", "2.5", "missing", "yes"],
        "pdf": ["no notebook", "", "missing", "missing", "yes"],
        "away": ["missing", "", "missing", "missing", ""],
        "waiting": ["not fully graded", "", "not graded", "not graded", "yes"],
    }
    report = group.text("reports/week.html")
    assert "2 of 6 have a final score" in report
    assert "stuck b: Give a score in Formgrader to: sum-check." in report
    assert "not graded yet" in group.text("feedback/stuck/week/b.html")


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("Zoë 李", "Zoë 李"),
        ('Lee, "Al"', 'Lee, "Al"'),
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "'@SUM(A1)"),
        ("a;=1\n+2", "a,=1 +2"),
    ],
)
def test_a_name_stays_text_in_a_spreadsheet(group, name, field):
    group.add("ann", first_name=name)
    assert group.write()["ann"]["name"] == field
    assert (group.root / "reports/week.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_manual_grades_and_penalties_reach_the_pages_and_only_those_are_redone(group):
    group.add("ann", (None, 4), [answer_cell("sum = 1"), check_cell()])
    group.add("bo")
    group.write()
    untouched = (group.root / "feedback/bo/week/a.html").stat().st_mtime_ns
    grade = group.book.find_grade("sum-check", "a", "week", "ann")
    grade.manual_score, grade.extra_credit, grade.notebook.late_submission_penalty = 3, 0.5, 1
    group.book.find_comment("sum", "a", "week", "ann").manual_comment = "Well put."
    row = group.write()["ann"]
    assert (row["score"], row["points before penalty"], row["penalty"]) == ("6.5", "7.5", "1")
    feedback = group.text("feedback/ann/week/a.html")
    for words in [
        "2.5 of 4 points",
        "3 of 4, graded by hand, and 0.5 extra credit",
        "Well put",
        "as checked",
    ]:
        assert words in feedback
    assert (group.root / "feedback/bo/week/a.html").stat().st_mtime_ns == untouched


def test_the_report_counts_students_and_their_mistakes(group):
    group.add("a")
    group.add("b", (2, 2), [check_cell("failed", "Rare.", "Off by one.", "Off by one.")])
    group.add("c", (0, 0), [check_cell("failed", "Off by one.")])
    group.add("d", (0, 0), [check_cell("not_attempted", "Not written.")])
    group.add("e", (None, None))
    group.write()
    page = group.page("reports/week.html")
    bands = [column.get_text().strip() for column in page.select(".column")]
    assert bands == ["2", "", "", "", "", "1", "", "", "", "", "1"]
    exercise = page.select(".exercise")[0]
    said = " ".join(exercise.get_text(" ").split())
    assert said == "sum 25% passed (1 of 4) 2× Off by one. 1× Rare."
    assert [part["style"] for part in exercise.select(".bar span")] == ["flex: 1"] * 5


def test_students_text_stays_text(group):
    note = {"kind": "repair", "text": ATTACK, "needs_look": True}
    group.add("mal#", (1, 1), hostile_cells(), note)
    group.write()
    report = group.page("reports/week.html")
    (feedback,) = group.root.glob("feedback/*/week/a.html")
    assert {link["href"] for link in report.select("a[href]")} == {"#looks"}
    for page in (report, group.page(feedback)):
        assert_inert(page)
        assert "<script>alert(1)</script>" in page.get_text()
    assert group.page(feedback).find(alt="plot")["src"] == f"data:image/png;base64,{PICTURE}"


def test_formgraders_page_runs_no_students_script(tmp_path, monkeypatch):
    with_only(LESSON, tmp_path, monkeypatch)
    create_course(tmp_path / "course")
    exporter = HTMLExporter(
        config=open_course(tmp_path / "course", "1_state").config,
        template_name="formgrade",
        extra_template_basedirs=[template_path],
    )
    cells = hostile_cells()
    cells[-1].metadata = {}
    html, _ = exporter.from_notebook_node(new_notebook(cells=cells), {"index": 0, "total": 1})
    page = BeautifulSoup(html, "html.parser")
    assert_inert(page.find(id="notebook-container"))
    assert page.find(alt="plot")["src"] == f"data:image/png;base64,{PICTURE}"


def test_a_report_that_cannot_be_written_says_so(group):
    group.add("ann")
    (group.root / "reports/week.csv").mkdir(parents=True)
    with pytest.raises(CourseError, match="If a spreadsheet has the file open"):
        group.write()


def test_feedback_shows_the_students_cells_and_not_the_lesson(group):
    cells = [new_markdown_cell(PROSE), new_code_cell("helper = 2"), answer_cell("sum = helper")]
    cells[2].outputs = [new_output("stream", text="printed")]
    group.add("ann", (2, 4), [*cells, check_cell("failed", "Off by one.", html="Off by one.")])
    comment = "Try:\n    __x__ = a*b*c  # <so>\n\n```python\nif x:\n    y()\n```\nor `z`."
    group.book.find_comment("sum", "a", "week", "ann").manual_comment = comment
    group.write()
    page = group.page("feedback/ann/week/a.html")
    assert [it.get_text() for it in page.select(".source")] == ["helper = 2", "sum = helper"]
    assert page.select_one(".output").get_text() == "Off by one."
    assert PROSE not in page.get_text() and "printed" not in page.get_text()
    assert page.select_one(".comment div").decode_contents() == (
        "Try:\n    __x__ = a*b*c  # &lt;so&gt;\n\n<pre>if x:\n    y()</pre>or <code>z</code>."
    )


def test_feedback_shows_no_hidden_test(group):
    test = check_cell()
    test.source += "\nassert sum(SECRET) == 42, 'SECRET gives 42'"
    test.outputs = [
        new_output("stream", text="SECRET"),
        new_output("error", ename="AssertionError", evalue="SECRET", traceback=[test.source]),
    ]
    group.add("ann", (0, 0), [answer_cell("sum = 1"), test])
    group.write()
    feedback = group.text("feedback/ann/week/a.html")
    assert "AssertionError (some of the tests are hidden)" in feedback
    assert "SECRET" not in feedback


def test_the_report_lists_long_answers_that_are_alike_and_changes_nothing(group):
    long = "\n".join(f"{{0}}{n} = max(len(str({n})), abs({n} - 1)) + {n}" for n in range(12))
    for student, source in [
        ("a", long.format("x")),
        ("b", long.format("y")),
        ("c", "1"),
        ("d", "1"),
    ]:
        group.add(student, cells=[answer_cell(source), check_cell()])
    rows = group.write()
    alike = group.page("reports/week.html").select("#alike tr")
    assert alike[0].get_text(" ").split() == ["sum", "a,", "like", "each", "other:", "a,", "b"]
    assert len(alike) == 2
    assert {(row["score"], row["needs a look"]) for row in rows.values()} == {("8", "")}
    assert "alike" not in group.text("feedback/a/week/a.html")


def test_a_hand_score_above_the_cells_points_needs_a_look(group):
    group.add("ann")
    group.book.find_grade("sum-check", "a", "week", "ann").manual_score = 5
    assert group.write()["ann"]["needs a look"] == "yes"
    assert "The hand score of 5 for sum is more than its 4" in group.text("reports/week.html")
