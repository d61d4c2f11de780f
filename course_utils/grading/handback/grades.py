"""The grade sheet, filled in."""

import csv
import io
import re
from dataclasses import dataclass

from course_utils.errors import CourseError
from course_utils.grading.intake.author import words_of
from course_utils.grading.intake.sheet import Row, Sheet, to_number
from course_utils.grading.reports.spreadsheet import as_field
from course_utils.grading.wording import listed, number, printable

_CANVAS_ASSIGNMENT = re.compile(r"(?s)(?P<title>.+) \((?P<id>\d+)\)")
_ANY_MODULE = {"module", "langgraph"}


@dataclass
class GradeColumn:
    sheet: Sheet
    at: int
    maximum: float
    decimal_mark: str

    @property
    def heading(self) -> str:
        return self.sheet.headings[self.at]

    def filled(self, scores: dict[Row, float]) -> bytes:
        """Only these rows, since Canvas takes an empty cell for a change."""
        sheet, text = self.sheet, io.StringIO()
        is_canvas = sheet.system == "Canvas"
        writer = csv.writer(text, delimiter=";" if is_canvas and sheet.separator == ";" else ",")
        canvas_headings = ["Student", "ID", "Section", self.heading]
        writer.writerow(canvas_headings if is_canvas else sheet.headings)
        # Moodle reads these back, and no student has typed in them.
        exact = {sheet.columns.get(it) for it in ("participant", "graded", "comments")}
        for row, score in scores.items():
            grade = number(score).replace(".", self.decimal_mark)
            if is_canvas:
                section = row.cells[sheet.columns["section"]]
                writer.writerow([*map(as_field, [row.name, row.canvas, section]), grade])
            else:
                cells = enumerate(row.cells)
                kept = [it if at in exact or it == "-" else as_field(it) for at, it in cells]
                writer.writerow([*kept[: self.at], grade, *kept[self.at + 1 :]])
        return text.getvalue().encode()


def grade_column(sheet: Sheet, module: str, wanted: str, out_of: float | None) -> GradeColumn:
    if sheet.system == "Canvas":
        at = _canvas_column(sheet, module, wanted)
        stated = sheet.points_possible[at] if sheet.points_possible else ""
    elif {"grade", "graded"} <= sheet.columns.keys():
        at, stated = sheet.columns["grade"], sheet.rows[0].maximum
    else:
        raise CourseError(
            "This is neither Canvas's grade export nor a grading worksheet from Moodle with a "
            f"column for grades. For any other system, take the scores from reports/{module}.csv."
        )
    maximum = to_number(stated)
    if maximum and out_of and out_of != maximum:
        raise CourseError(f"The sheet's maximum is {stated}. Leave out --out-of.")
    if not (maximum := maximum or out_of):
        raise CourseError(
            f"The sheet gives no points for {sheet.headings[at]!r}. Grade that assignment in "
            "points and download the sheet again, or give its points with --out-of."
        )
    return GradeColumn(sheet, at, maximum, "," if "," in stated else ".")


def _canvas_column(sheet: Sheet, module: str, wanted: str) -> int:
    after = range(sheet.columns["section"] + 1, len(sheet.headings))
    matches = {at: _CANVAS_ASSIGNMENT.fullmatch(sheet.headings[at]) for at in after}
    titles = {at: match["title"] for at, match in matches.items() if match}
    if wanted:
        names = {
            at: [sheet.headings[at], *(it.groups() if it else [])] for at, it in matches.items()
        }
        fitting = [at for at in after if wanted.casefold() in map(str.casefold, names[at])]
    else:
        fitting = [at for at, title in titles.items() if _is_title_of(module, title)]
    if len(fitting) == 1:
        return fitting[0]
    problem = f"{'More than one' if fitting else 'No'} column is called {wanted or module}."
    choices = listed("Name one with --column:", [sheet.headings[at] for at in fitting or titles])
    raise CourseError(printable([problem, *(choices or ["Publish the assignment in Canvas."])]))


def _is_title_of(module: str, title: str) -> bool:
    """For 1_state: "Module 1", "State" and "Homework 1: State", but not "Quiz 1"."""
    own, words = set(words_of(module)), set(words_of(title)) - _ANY_MODULE
    return bool(words) and (words <= own or own <= words)
