"""A module of two lessons, each with one test of 4 points, as the grader leaves it."""

import csv
import json

from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from nbgrader.api import Gradebook

from course_utils.grading.course import open_course
from course_utils.grading.reports.writing import write_reports
from course_utils.notebook.results import RESULT_MIME

PROSE = "The lesson's own words."


def check_cell(status="passed", *diagnoses, html="<b>as checked</b>"):
    criteria = [{"name": "adds", "passed": False, "diagnosis": it} for it in diagnoses]
    record = {"exercise": "sum", "status": status, "score": 0, "max_score": 2, "criteria": criteria}
    output = new_output(
        "execute_result", {"text/plain": "0", "text/html": html, RESULT_MIME: record}
    )
    metadata = {"nbgrader": {"grade_id": "sum-check", "grade": True, "points": 4}}
    return new_code_cell("check('sum', sum)", metadata=metadata, outputs=[output])


def answer_cell(source):
    return new_code_cell(source, metadata={"nbgrader": {"grade_id": "sum", "solution": True}})


class Class:
    def __init__(self, root):
        self.root = root
        self.book = Gradebook(f"sqlite:///{root}/gradebook.db")

    @classmethod
    def create(cls, root):
        (root / "nbgrader_config.py").touch()
        open_course(root)  # It creates the gradebook faster than nbgrader does.
        (root / "release/week").mkdir(parents=True)
        released = {"cells": [new_markdown_cell(PROSE), answer_cell("..."), check_cell()]}
        with cls(root).book as book:
            book.add_assignment("week")
            for lesson in "ab":
                book.add_notebook(lesson, "week")
                book.add_grade_cell("sum-check", lesson, "week", max_score=4, cell_type="code")
                book.add_solution_cell("sum", lesson, "week")
                (root / f"release/week/{lesson}.ipynb").write_text(json.dumps(released))

    def add(self, student, scores=(4, 4), cells=None, note=None, **about):
        self.book.update_or_create_student(student, **about)
        submission = self.book.add_submission("week", student)
        for step in ("submitted", "autograded"):
            (self.root / step / student / "week").mkdir(parents=True, exist_ok=True)
        for lesson, score in zip("ab", scores, strict=True):
            record = {"file": f"{lesson}.ipynb", "notes": [note] if note else []}
            if score == "missing":
                notes = [{"kind": "missing", "text": "It was not handed in.", "needs_look": True}]
                score, record = 0, {"file": None, "notes": notes}
            self.book.find_grade("sum-check", lesson, "week", student).auto_score = score
            notebook = {"cells": cells or [check_cell()], "metadata": {"lgcourse": record}}
            (self.root / f"autograded/{student}/week/{lesson}.ipynb").write_text(
                json.dumps(notebook)
            )
        self.book.db.commit()
        return submission

    def write(self):
        self.book.db.commit()
        write_reports(open_course(self.root, "week"), "week")
        with (self.root / "reports/week.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["student"]: row for row in csv.DictReader(file)}

    def page(self, name):
        return BeautifulSoup((self.root / name).read_text("utf-8"), "html.parser").body

    def text(self, name):
        return " ".join(self.page(name).get_text(" ").split())
