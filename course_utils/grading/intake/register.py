"""The students on the roster, and how to find one from what an LMS says of them."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from nbgrader.api import Gradebook, Student
from nbgrader.coursedir import CourseDirectory

from course_utils.grading.intake.author import Author, safe_id, same_name, spellings, words_of
from course_utils.grading.intake.sheet import Row


@dataclass
class Records:
    """What rosters said that nbgrader's gradebook has no place for."""

    timezone: str = ""
    groups: dict[str, str] = field(default_factory=dict)  # of each student; empty if in none
    # These two are by Moodle's participant number.
    participants: dict[str, str] = field(default_factory=dict)
    times: dict[str, str] = field(default_factory=dict)


def full_name(student: Student) -> str:
    return " ".join(filter(None, [student.first_name, student.last_name]))


def group_key(name: str) -> str:
    return "".join(words_of(name))


def names_author(name: str, author: Author) -> bool:
    """Whether Moodle could call this student so. Older versions write "Team A-Ana López"."""
    parts = author.name.split("-")
    endings = ("-".join(parts[at:]) for at in range(len(parts)))
    return author.anonymous or not name or any(same_name(name, it) for it in endings)


@dataclass(frozen=True)
class _Person:
    name: str
    email: str
    canvas_id: str


class Register:
    """A student whom only a download has named is not on the roster."""

    def __init__(self, course: CourseDirectory, gradebook: Gradebook) -> None:
        self._path = Path(course.root, course.submitted_directory, ".roster.json")
        saved = json.loads(self._path.read_bytes()) if self._path.is_file() else {}
        self.records = Records(**saved)
        self.people: dict[str, _Person] = {}
        self.by_canvas_id: dict[str, str] = {}
        self._by_account: dict[str, str] = {}
        self._by_name: dict[tuple[bool, str], set[str]] = defaultdict(set)
        self._members: dict[str, list[str]] = defaultdict(list)
        for student in gradebook.students:
            said = full_name(student) or student.email or student.lms_user_id
            if said or student.id in self.records.groups:
                self._add(student)
        self._numbers: dict[str, str] = {it: n for n, it in self.records.participants.items()}

    def _add(self, student: Student) -> None:
        person = _Person(full_name(student), student.email or "", student.lms_user_id or "")
        self.people[student.id] = person
        if person.canvas_id:
            self.by_canvas_id[person.canvas_id] = student.id
        for account in filter(None, [student.id, person.email]):
            self._by_account[account.casefold()] = student.id
        for accents in (True, False):
            for spelling in spellings(person.name, accents=accents):
                self._by_name[accents, spelling].add(student.id)
        if group := group_key(self.records.groups.get(student.id, "")):
            self._members[group].append(student.id)

    def save(self) -> None:
        self._path.parent.mkdir(exist_ok=True)
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self.records), indent=1), encoding="utf-8")
        draft.replace(self._path)

    def called(self, name: str) -> set[str]:
        """Accents count if they tell students apart."""
        for accents in (True, False):
            keys = ((accents, it) for it in spellings(name, accents=accents))
            if found := set().union(*(self._by_name.get(key, ()) for key in keys)):
                return found
        return set()

    def members(self, group: str) -> list[str]:
        return self._members.get(group_key(group), [])

    def knows(self, name: str) -> bool:
        return bool(name.casefold() in self._by_account or self.called(name) or self.members(name))

    def student_of(self, author: Author) -> str | None:
        """By an id, and so for certain."""
        if author.system == "Canvas":
            return self.by_canvas_id.get(author.lms_id) if author.has_lasting_id else None
        if author.system == "Moodle":
            student = self.records.participants.get(author.lms_id, "")
            # A group's number looks like a participant's.
            person = self.people.get(student)
            return student if person and names_author(person.name, author) else None
        if author.system == "Brightspace":
            return None
        account = author.lms_id or author.name
        # An id that was made from a name says no more than the name does.
        return None if self.called(account) else self._by_account.get(account.casefold())

    def students_like(self, author: Author) -> set[str]:
        """By name. Those whom Canvas knows by another id are someone else."""
        found = set() if author.anonymous else self.called(author.name)
        return {it for it in found if author.system != "Canvas" or not self.people[it].canvas_id}

    def student_in(self, row: Row) -> str | None:
        """By an id, and so for certain."""
        accounts = [row.login and safe_id(row.login), row.email]
        found = [self.by_canvas_id.get(row.canvas)]
        found += [self._by_account.get(account.casefold()) for account in accounts]
        student = self.records.participants.get(row.participant, "")
        if student in self.people and same_name(self.people[student].name, row.name):
            found.append(student)
        return next((it for it in found if it and not self._other_canvas_id(it, row)), None)

    def students_like_row(self, row: Row) -> set[str]:
        """By name. Those with another Canvas id or another address are someone else."""
        return {
            student
            for student in self.called(row.name)
            if not self._other_canvas_id(student, row)
            and not (row.email and self.people[student].email)
        }

    def _other_canvas_id(self, student: str, row: Row) -> bool:
        return bool(row.canvas) and self.people[student].canvas_id not in ("", row.canvas)

    def time_of(self, author: Author) -> str:
        """When Moodle's latest worksheet says that this work was handed in."""
        if author.system != "Moodle":
            return ""
        if members := self.members(author.name):
            return max(self.records.times.get(self._numbers.get(it, ""), "") for it in members)
        is_theirs = author.anonymous or self.student_of(author)
        return self.records.times.get(author.lms_id, "") if is_theirs else ""
