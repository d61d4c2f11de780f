"""Whose work each row of an LMS's grade sheet gets the score of."""

from collections import defaultdict

from course_utils.errors import CourseError
from course_utils.grading.intake.author import Author, same_name
from course_utils.grading.intake.register import Register, group_key, names_author
from course_utils.grading.intake.roster import students_of_rows
from course_utils.grading.intake.sheet import Row, Sheet
from course_utils.grading.reports.results import Results


def work_of_rows(sheet: Sheet, results: Results, register: Register) -> dict[Row, set[str]]:
    """By the ids in submitted/. A row with several must not be given any of their scores."""
    found = _by_lms_id(sheet, results)
    on_roster, _ = students_of_rows(sheet.rows, register)
    groups = {group_key(it.author.name): student for student, it in results.receipts.items()}
    memberships = defaultdict(set)
    for group, receipt in results.receipts.items():
        for member in receipt.members:
            memberships[member].add(group)
    unclaimed = {it.id for it in results.students.values() if it.handed_in}
    unclaimed -= set().union(*found.values())
    for row in sheet.rows:
        student = on_roster.get(row, "")
        if student in unclaimed:
            found[row].add(student)
        if row.group and group_key(row.group) in groups:
            found[row].add(groups[group_key(row.group)])
        elif not row.group:
            found[row] |= memberships[student]
    return found


def _by_lms_id(sheet: Sheet, results: Results) -> dict[Row, set[str]]:
    authors = {it.author.key: (student, it.author) for student, it in results.receipts.items()}
    found: dict[Row, set[str]] = {row: set() for row in sheet.rows}
    for row in sheet.rows:
        student, author = authors.get((sheet.system, row.canvas or row.participant), ("", None))
        if author and _is_of(row, author):
            found[row].add(student)
    if sheet.system == "Moodle" and not any(found.values()):
        persons = (it for _, it in authors.values() if it.system == "Moodle" and it.lms_id)
        names = {group_key(row.name) for row in sheet.rows}
        if any(it.anonymous or group_key(it.name) in names for it in persons):
            raise CourseError(
                f"This is the worksheet of another assignment: its participant numbers are not "
                f"those of the work imported for {results.module}. Download that one's worksheet."
            )
    return found


def _is_of(row: Row, author: Author) -> bool:
    if author.system == "Canvas":
        return author.has_lasting_id
    return names_author(row.name, author)  # A group's number looks like a participant's.


def seems_a_group(row: Row, author: Author) -> bool:
    """Canvas names a group's work by the group's name and one member's id."""
    if author.system != "Canvas" or author.anonymous or author.lms_id != row.canvas:
        return False
    return not same_name(row.name, author.name)
