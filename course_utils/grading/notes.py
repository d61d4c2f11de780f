"""What the grader tells the instructor about one notebook.

Every autograded notebook has a list of notes in `metadata.lgcourse.notes`. There is one such
notebook for every lesson of a graded module, whether or not the student handed it in.
A test that could not be graded has no automatic score and `needs_manual_grade` in the gradebook.

Going without confinement is `c.Grader.confine = False` in the course's nbgrader_config.py, so that
`lgcourse grade`, `nbgrader autograde` and Formgrader all obey it.
"""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

Kind = Literal[
    "repair",  # a file or cell was not as released, and was put right
    "copies",  # one of several copies of an answer or a notebook was chosen
    "missing",  # a notebook or an answer cell was not handed in
    "unreadable",  # a file is not a notebook that can be read
    "crash",
    "timeout",
    "denied",  # code tried something that confinement refuses
    "tampering",  # code changed the checks
    "ungraded",  # a test gave no score
]


class Note(TypedDict):
    kind: Kind
    text: str  # plain text, which may quote the student: escape it in a page
    needs_look: bool


def add_note(notebook: dict[str, Any], kind: Kind, text: str, *, needs_look: bool = False) -> None:
    note = Note(kind=kind, text=text, needs_look=needs_look)
    notes = notebook["metadata"].setdefault("lgcourse", {}).setdefault("notes", [])
    if note not in notes:
        notes.append(note)


def read_notes(notebook: Mapping[str, Any]) -> list[Note]:
    return notebook["metadata"].get("lgcourse", {}).get("notes", [])


def was_not_handed_in(notebook: Mapping[str, Any]) -> bool:
    """The grader then writes a blank copy of the lesson, and gives it 0."""
    no_file = notebook["metadata"].get("lgcourse", {}).get("file") is None
    return no_file and any(note["kind"] == "missing" for note in read_notes(notebook))
