"""Rebuilds a submitted notebook so that it has each of the release's answers and tests once.

The student's cells keep their order. Their metadata and outputs are dropped.
"""

from copy import deepcopy
from dataclasses import replace

from course_utils.grading.lesson import Lesson
from course_utils.grading.repair.pieces import Piece
from course_utils.notebook.cells import about_cell, grade_id, is_graded, name_of, role
from course_utils.notebook.metadata import add_note
from course_utils.notebook.shapes import Cell, Notebook, NoteKind
from course_utils.notebook.statements import names_bound, names_read, parses, statements_of


def blank_copy(lesson: Lesson) -> Notebook:
    metadata = deepcopy(lesson.released["metadata"])
    metadata["lgcourse"] = {"lesson": lesson.name, "file": None, "notes": []}
    cells = [
        _cell(_released(lesson, origin), origin, lesson) for origin in range(len(lesson.cells))
    ]
    return {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells}


def repair(pieces: list[Piece], lesson: Lesson) -> Notebook:
    return _Repair(pieces, lesson).notebook


def _released(lesson: Lesson, origin: int) -> Piece:
    cell = lesson.cells[origin]
    return Piece(cell["cell_type"], cell["source"], origin=origin)


def _cell(piece: Piece, position: int, lesson: Lesson) -> Cell:
    original = None if piece.origin is None else lesson.cells[piece.origin]
    own_id = f"student-cell-{position}"
    cell: Cell = {
        "cell_type": piece.kind,
        "id": original.get("id", own_id) if original else own_id,
        "metadata": deepcopy(original["metadata"]) if original else {},
        "source": piece.source,
    }
    if piece.kind == "code":
        cell["execution_count"], cell["outputs"] = None, []
    elif piece.attachments:
        cell["attachments"] = piece.attachments
    if _is_own(piece, lesson):
        about_cell(cell)["by_student"] = True
    if piece.errors_at_home is not None:
        about_cell(cell)["errors_at_home"] = piece.errors_at_home
    if piece.put_back:
        about_cell(cell)["put_back"] = True
    return cell


def _is_own(piece: Piece, lesson: Lesson) -> bool:
    """Whether the student wrote or changed it."""
    given = "" if piece.origin is None else lesson.cells[piece.origin]["source"]
    return piece.source.strip() not in ("", given.strip())


class _Repair:
    def __init__(self, pieces: list[Piece], lesson: Lesson) -> None:
        self.lesson = lesson
        self.pieces = [replace(piece) for piece in pieces]
        self.notebook = blank_copy(lesson)
        self._holders: dict[int, Piece] = {}  # where an answer is, if not in a cell of its own
        self._identify()
        roles = list(enumerate(map(role, lesson.cells)))
        for origin in (origin for origin, it in roles if it in ("test", "locked")):
            self._free_edits(origin)
        for origin in (origin for origin, it in roles if it == "answer"):
            self._settle_answer(origin)
        for origin in (origin for origin, it in roles if it in ("test", "locked")):
            self._settle_locked(origin)
        self._restore_definitions()
        self.notebook["cells"] = [_cell(it, n, lesson) for n, it in enumerate(self.pieces)]
        self._look_for_written_answers()

    def _note(self, origin: int, text: str, kind: NoteKind = "repair", look: bool = False) -> None:
        cell = self.lesson.cells[origin]
        name = name_of(cell) if role(cell) else f"The lesson's cell {origin + 1}"
        add_note(self.notebook, kind, f"{name} {text}", needs_look=look)

    def _from(self, origin: int) -> list[Piece]:
        return [piece for piece in self.pieces if piece.origin == origin]

    def _position_after(self, origin: int) -> int:
        """Just after the nearest cell that the release has before this one."""
        earlier = [
            (piece.origin, n + 1)
            for n, piece in enumerate(self.pieces)
            if piece.origin is not None and piece.origin < origin
        ]
        return max(earlier, default=(0, 0))[1]

    def _identify(self) -> None:
        """By nbgrader's id, then by the cell's id, then by its text."""
        cells = self.lesson.released["cells"]
        by_grade_id = {grade_id(cell): n for n, cell in enumerate(cells) if role(cell)}
        by_id = {cell["id"]: n for n, cell in enumerate(cells) if "id" in cell}
        by_text: dict[str, list[int]] = {}
        for n, cell in enumerate(cells):
            by_text.setdefault(cell["source"].strip(), []).append(n)
        taken: set[int] = set()
        for piece in self.pieces:
            origin = by_grade_id.get(piece.grade_id, by_id.get(piece.id or ""))
            if origin is not None and (role(cells[origin]) or origin not in taken):
                piece.origin = origin
                taken.add(origin)
        previous = -1
        for piece in self.pieces:
            free = [n for n in by_text.get(piece.source.strip(), []) if n not in taken]
            if piece.origin is None and free:
                # Untouched answers may all have one text, so it is taken for the next of them.
                piece.origin = next((n for n in free if n > previous), free[0])
                taken.add(piece.origin)
            previous = previous if piece.origin is None else piece.origin
            if piece.origin is not None and role(cells[piece.origin]) and not piece.grade_id:
                add_note(self.notebook, "repair", "Cells had lost their nbgrader metadata.")

    def _free_edits(self, origin: int) -> None:
        """What a student typed into a locked cell stays, as a cell of their own before it."""
        released = self.lesson.released["cells"][origin]["source"].strip()
        for piece in self._from(origin):
            if piece.source.strip() != released:
                self._note(origin, "had been changed, and was put back.")
            if piece.source.strip() not in released:
                self.pieces.insert(self.pieces.index(piece), replace(piece, origin=None))

    def _settle_answer(self, origin: int) -> None:
        starter = self.lesson.cells[origin]
        for piece in self._from(origin):
            if piece.kind != starter["cell_type"]:
                piece.kind = starter["cell_type"]
                self._note(origin, f"was made a {piece.kind} cell again.")
        self._join_halves(origin)
        marked = self._from(origin)
        untouched = [it for it in marked if it.source.strip() in ("", starter["source"].strip())]
        written = [it for it in marked if it not in untouched]
        names = self.lesson.answer_names.get(origin, set())
        copies = [it for it in written if names & names_bound(it.source)]
        if not copies and (copies := self._unmarked_copies(origin, names, bool(marked))):
            self._note(origin, "was recognised by its content or its place.")
        if not (copies or written) and (holder := self._other_answer_with(names)):
            # The starter stays, for any code that it gives, but must not run after the answer.
            for piece in marked:
                self.pieces.remove(piece)
            self.pieces.insert(self.pieces.index(holder), _released(self.lesson, origin))
            self._holders[origin] = holder
            self._note(origin, "was answered in the cell of another answer.")
            return
        if not (candidates := copies or written or untouched):
            self.pieces.insert(self._position_after(origin), _released(self.lesson, origin))
            self._note(origin, "is not in the notebook.", "missing", look=True)
            return
        chosen = candidates[-1]
        if len({it.source.strip() for it in copies}) > 1:
            text = f"has {len(copies)} copies that differ. The last was graded."
            self._note(origin, text, "copies", look=True)
        elif len(marked) > 1:
            self._note(origin, "had been copied or split. Its parts were run in order.")
        for piece in marked:
            piece.origin = None
        chosen.origin = origin
        # An untouched starter may hold given code, but must not run after the answer.
        for piece in untouched:
            if self.pieces.index(piece) > self.pieces.index(chosen):
                self.pieces.remove(piece)
                self.pieces.insert(self.pieces.index(chosen), piece)

    def _join_halves(self, origin: int) -> None:
        """Join a cell that was split in the middle of a statement."""
        parts = self._from(origin)
        for first, second in reversed(list(zip(parts, parts[1:], strict=False))):
            whole = f"{first.source}\n{second.source}"
            if first.kind != "code":
                continue
            if second.source.lstrip("\n").startswith((" ", "\t")) or (
                not parses(first.source) and parses(whole)
            ):
                first.source = whole
                self.pieces.remove(second)
                self._note(origin, "had been split, and was joined.")

    def _other_answer_with(self, names: set[str]) -> Piece | None:
        own = (it for it in reversed(self.pieces) if _is_own(it, self.lesson) and it.kind == "code")
        return next((it for it in own if names & names_bound(it.source)), None)

    def _unmarked_copies(self, origin: int, names: set[str], has_marked: bool) -> list[Piece]:
        """The student's own cells that give this answer, looking first where it belongs."""
        kind = self.lesson.cells[origin]["cell_type"]
        start = self._position_after(origin)
        later = (n for n, it in enumerate(self.pieces) if n >= start and (it.origin or 0) > origin)
        in_place = self.pieces[start : next(later, None)]
        for pieces in (in_place, self.pieces):
            own = [it for it in pieces if it.origin is None and it.kind == kind]
            if copies := [it for it in own if names and names & names_bound(it.source)]:
                return copies
        own = [it for it in in_place if it.origin is None and it.kind == kind]
        return [] if has_marked else own[:1]

    def _settle_locked(self, origin: int) -> None:
        """A test stays where the student last has it, if that is after its answer."""
        cell, found = self.lesson.cells[origin], self._from(origin)
        text = self.lesson.released["cells"][origin]["source"].strip()
        if role(cell) == "test":
            answers = [n for n in range(origin) if role(self.lesson.cells[n]) == "answer"]
            answer = answers and (self._holders.get(answers[-1]) or self._from(answers[-1])[0])
            start = self.pieces.index(answer) if answer else 0
            later = (
                n for n, it in enumerate(self.pieces) if n > start and (it.origin or 0) > origin
            )
            end = next(later, len(self.pieces))
            in_place = [it for it in found if start <= self.pieces.index(it)]
        else:
            end, in_place = self._position_after(origin), found[:1]
        if not found:
            self._note(origin, "had been deleted, and was put back.")
        elif not in_place:
            self._note(origin, "was moved to stand after its answer.")
        elif len(found) > 1:
            self._note(origin, "had been copied or split.")
        released = _released(self.lesson, origin)
        if intact := [it for it in in_place if it.source.strip() == text]:
            released.errors_at_home = intact[-1].errors_at_home
        released.put_back = not intact
        position = self.pieces.index((intact or in_place)[-1]) if in_place else end
        self.pieces.insert(position, released)
        self.pieces = [piece for piece in self.pieces if piece not in found]

    def _look_for_written_answers(self) -> None:
        """An untouched written answer earns 0 only if the student wrote nothing that may be it."""
        cells = self.notebook["cells"]
        own = [n for n, it in enumerate(cells) if not role(it) and "by_student" in about_cell(it)]
        for n, cell in enumerate(cells):
            if role(cell) != "answer" or not is_graded(cell) or "by_student" in about_cell(cell):
                continue
            likely = [it for it in own if cells[it]["cell_type"] != "code" or abs(it - n) == 1]
            if likely:
                about_cell(cell)["ungraded"] = True
                nearest = min(likely, key=lambda it: abs(it - n)) + 1
                text = f"{name_of(cell)} is untouched, but the student wrote in cell {nearest}."
                add_note(self.notebook, "missing", text, needs_look=True)

    def _restore_definitions(self) -> None:
        """Put back the lesson's deleted cells that make something which is used and now missing."""
        code = [piece.source for piece in self.pieces if piece.kind == "code"]
        bound = set().union(*map(names_bound, code))
        lacking = set().union(*map(names_read, code)) - bound
        present = {piece.origin for piece in self.pieces}
        for origin, cell in reversed(list(enumerate(self.lesson.cells))):
            if origin in present or cell["cell_type"] != "code":
                continue
            if any(lacking & (it.binds | it.alters) for it in statements_of(cell["source"])):
                self.pieces.insert(self._position_after(origin), _released(self.lesson, origin))
                self._note(origin, "had been deleted, and was put back because others need it.")
                lacking |= names_read(cell["source"]) - bound
