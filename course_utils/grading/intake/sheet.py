"""A list of students: Canvas's grade export, Moodle's grading worksheet or a plain one."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from course_utils.errors import CourseError
from course_utils.grading.intake.table import Rows, readings

# What a column holds, and the headings that say so, the surest first.
_HEADINGS = {
    "login": "login, login id, sis login id, username, user name, net id, student id, "
    "student number, id number, org defined id, user id, id, matrikelnummer",
    "first": "first name, given name, first, forename, vorname, prénom, nombre",
    "last": "last name, family name, surname, last, nachname, nom, apellido, apellidos",
    "name": "full name, student name, name, student, vollständiger name, nombre completo, "
    "nom complet, nome completo",
    "email": "email, email address, mail, e-mail-adresse, courriel, correo",
    "canvas": "lms user id, canvas user id, canvas id, lms id",
    "group": "group, group name, team, gruppe, grupo, groupe, gruppo, groep",
}
_TITLE_ROWS = 20  # How many may stand above the headings.
_PARTICIPANT = re.compile(r"[^\d@]+?(\d+)")
_QUALIFIED = re.compile(r"(.+?)\s*[(（].+[)）]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_Columns = dict[str, int]


@dataclass(frozen=True)
class Row:
    """One student. What the sheet does not say is empty."""

    line: int
    cells: tuple[str, ...]
    login: str = ""
    first: str = ""
    last: str = ""
    name: str = ""
    email: str = ""
    canvas: str = ""  # the user id
    group: str = ""
    participant: str = ""  # Moodle's number, which holds for one assignment
    submitted: str = ""
    grade: str = ""
    maximum: str = ""
    changeable: str = ""

    def __str__(self) -> str:
        return f"{self.name or self.login or self.email or self.participant} (line {self.line})"


@dataclass
class Sheet:
    system: Literal["Canvas", "Moodle", "list"]
    separator: str
    headings: list[str]
    columns: _Columns  # by the names of Row's fields
    rows: list[Row]
    points_possible: tuple[str, ...] = ()


def read_sheet(path: Path) -> Sheet:
    best: tuple[tuple[int, int], Sheet, int, Rows] | None = None
    for separator, rows in readings(path):
        for top, headings in enumerate(rows[:_TITLE_ROWS]):
            sheet = _headed(separator, headings, rows[top + 1 : top + _TITLE_ROWS])
            if sheet.columns.keys() & {"login", "name", "last", "email", "participant"}:
                fit = len(sheet.columns), -sum(any(row[len(headings) :]) for row in rows[top:])
                if not best or fit > best[0]:
                    best = fit, sheet, top, rows
    if not best:
        raise CourseError(
            f"{path} has no row of headings that names students. Give Canvas's grade export, "
            "Moodle's grading worksheet, or a CSV or .xlsx file whose first row has some of: "
            "id, name, first name, last name, email, group."
        )
    _, sheet, top, rows = best
    for line, cells in enumerate(rows[top + 1 :], top + 2):
        if any(cells[len(sheet.headings) :]) or any(_swallows_rows(sheet, cells)):
            raise CourseError(
                f"Line {line} of {path} does not fit the headings. Look for a missing quotation "
                f"mark, or for a {sheet.separator!r} in a value that is not in quotation marks."
            )
        if cells != sheet.headings:
            _add_row(sheet, line, cells)
    if not sheet.rows:
        raise CourseError(f"{path} has headings, but no students.")
    return sheet


def to_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _find(keys: list[str], headings: str) -> int | None:
    return next((keys.index(key) for key in map(_key, headings.split(",")) if key in keys), None)


def _headed(separator: str, headings: list[str], below: Rows) -> Sheet:
    """An empty sheet, as it would be if these were its headings."""
    keys = list(map(_key, headings))
    found = {field: _find(keys, names) for field, names in _HEADINGS.items()}
    system: Literal["Canvas", "Moodle", "list"] = "list"
    # Canvas can split the names into two columns, and then looks much like any other list.
    if {"id", "section"} <= set(keys) and {"student", "sisloginid"} & set(keys):
        system = "Canvas"
        found["login"] = _find(keys, "sis login id")
        found |= {"canvas": keys.index("id"), "section": keys.index("section")}
    elif moodle := _moodle_columns(headings, [row for row in below if any(row[1:])]):
        system, found = "Moodle", moodle | {k: v for k, v in found.items() if v is not None}
        found["login"] = _find(keys, "username")
    elif found["first"] is not None and found["last"] is None:
        found["last"], found["name"] = found["name"], None  # As in "Vorname;Name".
    columns = {field: at for field, at in found.items() if at is not None}
    return Sheet(system, separator, headings, columns, [])


def _moodle_columns(headings: list[str], rows: Rows) -> dict[str, int | None]:
    """Moodle writes its headings in the teacher's language, but always in the same order."""
    keys = list(map(_key, headings))
    english = {
        "participant": "identifier",
        "grade": "grade",
        "maximum": "maximum grade",
        "changeable": "grade can be changed",
        "submitted": "last modified (submission)",
        "graded": "last modified (grade)",
        "comments": "feedback comments",
    }
    if "identifier" in keys and "lastmodifiedgrade" in keys:
        return {field: _find(keys, heading) for field, heading in english.items()}
    stems = [match[1] if (match := _QUALIFIED.fullmatch(it)) else "" for it in headings]
    counts = Counter(stems)
    times = [at for at, stem in enumerate(stems) if stem and counts[stem] == 2]
    rows = [row for row in rows if len(row) >= len(headings)]
    if len(times) != 2 or not rows or not all(_PARTICIPANT.fullmatch(row[0]) for row in rows):
        return {}
    before = range(times[0] - 1, 0, -1)
    maximum = next((at for at in before if all(to_number(row[at]) for row in rows)), None)
    return {
        "participant": 0,
        "name": 1 if len({row[1] for row in rows}) > len(rows) / 2 else None,
        "email": next((at for at in before if all("@" in row[at] for row in rows)), None),
        "grade": maximum and maximum - 1,
        "maximum": maximum,
        "submitted": times[0],
        "graded": times[1],
        "comments": times[1] + 1 if times[1] + 1 < len(headings) else None,
    }


def _swallows_rows(sheet: Sheet, cells: list[str]) -> list[bool]:
    """A quotation mark that is never closed takes the following lines into one value."""
    named = (cells[at] for field, at in sheet.columns.items() if field in _HEADINGS and cells[at:])
    return [sheet.separator in cell.partition("\n")[2] for cell in named]


def _add_row(sheet: Sheet, line: int, cells: list[str]) -> None:
    cells = (cells + [""] * len(sheet.headings))[: len(sheet.headings)]
    fields = {
        field: " ".join(cells[at].split())
        for field, at in sheet.columns.items()
        if field in Row.__annotations__
    }
    if sheet.system == "Canvas" and not fields["canvas"]:
        if any(map(to_number, cells)) and not sheet.rows:
            sheet.points_possible = tuple(cells)
        return
    if sheet.system == "Moodle":
        if not (match := _PARTICIPANT.fullmatch(fields["participant"])):
            return
        fields["participant"] = match[1]
    for field in fields.keys() & {"canvas", "login"}:  # As a spreadsheet may write a number.
        fields[field] = re.sub(r"^'?(\d+)(?:[.,]0+)?$", r"\1", fields[field])
    name = fields.get("name") or f"{fields.get('first', '')} {fields.get('last', '')}".strip()
    if name in ("Student, Test", "Test Student") and sheet.system == "Canvas":
        return  # Canvas's own, for its Student View.
    if not fields.get("last"):
        last, comma, first = name.partition(",")
        fields["first"], fields["last"] = (first.strip(), last) if comma else (name, "")
    row = Row(line, tuple(cells), **fields | {"name": name})
    if _key(row.name + row.login + row.email + row.participant):
        sheet.rows.append(row)
