"""What the course records in a notebook's `metadata.lgcourse`."""

import hashlib
import json

from course_utils.notebook.shapes import About, Note, Notebook, NoteKind


def about(notebook: Notebook) -> About:
    """The record itself, so that a caller can change it."""
    return notebook["metadata"].setdefault("lgcourse", {})


def fingerprint(notebook: Notebook) -> str:
    """A digest of what a person can type. Running a notebook does not change it."""
    typed = [cell["source"] for cell in notebook["cells"] if cell["source"].strip()]
    return hashlib.sha256(json.dumps(typed).encode()).hexdigest()[:16]


def add_note(notebook: Notebook, kind: NoteKind, text: str, *, needs_look: bool = False) -> None:
    note = Note(kind=kind, text=text, needs_look=needs_look)
    notes = about(notebook).setdefault("notes", [])
    if note not in notes:
        notes.append(note)


def read_notes(notebook: Notebook) -> list[Note]:
    return about(notebook).get("notes", [])


def was_not_handed_in(notebook: Notebook) -> bool:
    """The grader then writes a blank copy of the lesson, and gives it 0."""
    no_file = about(notebook).get("file") is None
    return no_file and any(note["kind"] == "missing" for note in read_notes(notebook))
