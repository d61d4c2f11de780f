"""`lgcourse roster`: a list of students into the gradebook."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from nbgrader.api import Gradebook, Student
from nbgrader.coursedir import CourseDirectory

from course_utils.errors import CourseError
from course_utils.grading.course import open_course, student_folders
from course_utils.grading.intake.author import Author, safe_id, same_name, words_of
from course_utils.grading.intake.identity import free_id, uncontested
from course_utils.grading.intake.register import Register
from course_utils.grading.intake.sheet import Row, Sheet, read_sheet
from course_utils.grading.intake.shelf import Shelf
from course_utils.grading.intake.times import read_time, time_zone, zone_remark
from course_utils.grading.wording import listed, printable


def load_roster(root: Path, path: Path, *, timezone: str = "") -> str:
    """Add and update students, remove none, and return a summary to print."""
    course = open_course(root)
    time_zone(timezone)
    sheet = read_sheet(path)
    times = _times(sheet, path)
    rows = _distinct([row for row in sheet.rows if row.name or row.login or row.email], path)
    try:
        with Gradebook(course.db_url, course.course_id) as gradebook:
            register = Register(course, gradebook)
            records = register.records
            ids, unclear = students_of_rows(rows, register)
            known = len(ids)
            new = _new_ids([row for row in rows if row not in ids and row not in unclear], register)
            _save(ids | new, "group" in sheet.columns, gradebook, register)
            records.times |= times
            records.timezone = timezone or records.timezone
            register.save()
            lines = [f"Students: {len(new)} new, {known} already on the roster."]
            if register.people:
                lines += listed("New:", [f"{row} as {student}" for row, student in new.items()])
            lines += listed(
                "Not added, as the name alone does not say who it is. Give an id or an email:",
                [f"{row} could be {' or '.join(sorted(it))}" for row, it in unclear.items()],
            )
            if rows:
                absent = register.people.keys() - ids.values()
                lines += listed("On the roster, but not matched in this file:", sorted(absent))
            if any(times.values()):
                lines.append(f"Times of submission: {sum(map(bool, times.values()))}.")
                lines.append(zone_remark(records.timezone))
            return printable(lines + _match_submissions(course, gradebook))
    except OSError as error:
        raise CourseError(f"The roster cannot be saved: {error}") from error


def students_of_rows(
    rows: list[Row], register: Register
) -> tuple[dict[Row, str], dict[Row, set[str]]]:
    """The rows that are one student on the roster, and those that could be several or another's."""
    by_id = {row: {student} for row in rows if (student := register.student_in(row))}
    sure = set().union(*by_id.values())
    like = {row: register.students_like_row(row) - sure for row in rows if row not in by_id}
    ids = uncontested(by_id) | uncontested(like)
    return ids, {row: it for row, it in (by_id | like).items() if it and row not in ids}


def _times(sheet: Sheet, path: Path) -> dict[str, str]:
    times = {row.participant: read_time(row.submitted) for row in sheet.rows if row.participant}
    for row in sheet.rows:
        if any(map(str.isdigit, row.submitted)) and not times[row.participant]:
            raise CourseError(
                f"On line {row.line} of {path}, {row.submitted!r} is not one clear date and time. "
                "Give the worksheet as Moodle made it, or write the time as 2027-01-05 23:30."
            )
    return times


def _distinct(rows: list[Row], path: Path) -> list[Row]:
    """A student may have several rows, as in a list of sections. Two may not share an id."""
    seen: dict[tuple[str, str], Row] = {}
    kept = []
    for row in rows:
        fields = {"canvas": row.canvas, "id": row.login, "email": row.email, "n": row.participant}
        keys = [(kind, value.casefold()) for kind, value in fields.items() if words_of(value)]
        key = next((key for key in keys if key in seen), None)
        if not key:
            kept.append(row)
            seen |= dict.fromkeys(keys, row)
        elif row.name != seen[key].name and not same_name(row.name, seen[key].name):
            raise CourseError(
                printable(
                    [f"In {path}, {seen[key]} and {row} both have {key[1]}. Fix one of them."]
                )
            )
    return kept


def _new_ids(rows: list[Row], register: Register) -> dict[Row, str]:
    """A login where there is one. Otherwise the id that an import would give."""
    taken = {student.casefold() for student in register.people}
    names = Counter(safe_id(row.name).casefold() for row in rows)
    ids = {}
    for row in sorted(rows, key=lambda row: not row.login):
        plain = safe_id(row.name or row.email.partition("@")[0])
        if row.login:
            wishes = [safe_id(row.login)]
        elif row.canvas:
            wishes = [Author("Canvas", "".join(words_of(row.name)), row.canvas).plain_id]
        else:
            mark = row.participant or safe_id(row.email.partition("@")[0])
            wishes = [plain, f"{plain}-{mark}"] if row.participant or row.email else [plain]
            wishes = wishes[-1:] if names[plain.casefold()] > 1 else wishes
        ids[row] = free_id(wishes, taken)
    return ids


def _save(ids: dict[Row, str], has_groups: bool, gradebook: Gradebook, register: Register) -> None:
    students = {student.id: student for student in gradebook.students}
    records = register.records
    for row, name in ids.items():
        student = students.get(name) or Student(id=name)
        gradebook.db.add(student)
        if row.name:
            student.first_name, student.last_name = row.first, row.last
        student.email = row.email or student.email
        student.lms_user_id = row.canvas or student.lms_user_id
        records.groups[name] = row.group if has_groups else records.groups.get(name, "")
        if row.participant:
            records.participants.pop(row.participant, None)  # The newest stands last.
            records.participants[row.participant] = name
    gradebook.db.commit()


def _match_submissions(course: CourseDirectory, gradebook: Gradebook) -> list[str]:
    """Work that was imported before the roster ends up as if it had been imported after."""
    register = Register(course, gradebook)
    remarks: list[str] = []
    for module in [assignment.name for assignment in gradebook.assignments]:
        if not student_folders(course, course.submitted_directory, module):
            continue
        shelf = Shelf(course, module, gradebook, register, remarks)
        shelf.identify(list(shelf.receipts.values()))
        retimed = 0
        for student, old in list(shelf.receipts.items()):
            time = old.time or shelf.worksheet_time(student, old)
            members = old.members or register.members(old.author.name)
            if time or members:
                retimed += shelf.update(student, replace(old, time=time, members=members))
        if retimed:
            remarks.append(f"New times for {module}: {retimed}. Run `lgcourse grade {module}`.")
        remarks += shelf.closing_remarks()
    return remarks
