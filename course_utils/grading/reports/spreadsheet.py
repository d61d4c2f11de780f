"""The scores as a CSV that a spreadsheet opens properly."""

import csv
import io

from course_utils.grading.reports.tally import Student
from course_utils.grading.wording import number

_HEADINGS = (
    "student,name,LMS id,status,score,out of,points before penalty,late,penalty,needs a look"
)


def scores_csv(students: list[Student], cells: list[tuple[str, str]], points: float) -> bytes:
    """One row per student. Where there is no score, there is an empty field or words, never a 0."""
    text = io.StringIO()
    writer = csv.writer(text)
    names = [f"{lesson}: {cell.removesuffix('-check')}" for lesson, cell in cells]
    writer.writerow(map(as_field, [*_HEADINGS.split(","), *names]))
    for person in students:
        student = person.group or person
        row = [person.id, person.name, person.lms_id, student.status, student.total, points]
        row += [student.earned if student.marks else None, "yes" if student.late else ""]
        row += [student.penalty or None, "yes" if student.looks else ""]
        for cell in cells:
            mark = student.marks.get(cell)
            absent = "missing" if student.complete or student.marks else "not graded"
            row.append(absent if not mark else "not graded" if mark.score is None else mark.score)
        writer.writerow(map(as_field, row))
    # Without the byte-order mark, Excel misreads accents.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def as_field(value: str | float | None) -> str:
    if not isinstance(value, str):
        return "" if value is None else number(value)
    # Where semicolons or tabs separate fields, the text after one would be a field of its own.
    text = " ".join(value.replace(";", ",").split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
