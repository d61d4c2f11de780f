"""Finds each lesson among the files that a student handed in, by content."""

from collections import defaultdict
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.grading.lesson import Lesson
from course_utils.grading.repair.cells import blank_copy, repair
from course_utils.grading.repair.files import (
    files_in,
    is_notebook,
    is_solved,
    pieces_in,
    pieces_in_script,
    read_submitted,
)
from course_utils.grading.repair.pieces import Piece
from course_utils.notebook.cells import grade_id, role
from course_utils.notebook.metadata import about, add_note, fingerprint
from course_utils.notebook.shapes import Notebook
from course_utils.notebook.statements import names_bound

Files = dict[str, list[Piece]]  # by name


def repaired_notebooks(folder: Path, lessons: list[Lesson]) -> list[Notebook]:
    """One for each lesson, whether or not it was handed in."""
    submission = _Submission(folder, lessons)
    return list(map(submission.notebook_for, lessons))


class _Submission:
    def __init__(self, folder: Path, lessons: list[Lesson]) -> None:
        self._lessons = lessons
        self._copies: dict[str, Files] = defaultdict(dict)  # by lesson
        self._solved: dict[str, dict[str, str]] = defaultdict(dict)  # fingerprints, likewise
        self._others: Files = {}
        self._unreadable: dict[str, str] = {}
        for path in files_in(folder):
            name = path.relative_to(folder).as_posix()
            try:
                self._add(name, path)
            except CourseError as error:
                self._unreadable[name] = str(error).replace(str(path), name)

    def _add(self, name: str, path: Path) -> None:
        if is_notebook(path):
            notebook = read_submitted(path)
            pieces = pieces_in(notebook, path)
            held = self._lessons_in(name, pieces)
            for lesson in held:
                if is_solved(notebook):
                    self._solved[lesson.name][name] = fingerprint(notebook)
                else:
                    self._copies[lesson.name][name] = pieces
            if not held and not is_solved(notebook):
                self._others[name] = pieces
        elif path.suffix == ".py" and self._named(path.name):
            self._others[name] = pieces_in_script(path)

    def _named(self, file_name: str) -> str | None:
        fitting = [it.name for it in self._lessons if it.name.lower() in file_name.lower()]
        return max(fitting, key=len, default=None)

    def _lessons_in(self, file_name: str, pieces: list[Piece]) -> list[Lesson]:
        """The lesson that shares the most with these cells, then any other that is there too."""
        marks = {it.grade_id for it in pieces} | {it.source.strip() for it in pieces}
        marks -= {None, ""}

        def likeness(lesson: Lesson) -> tuple[int, bool]:
            cells = lesson.released["cells"]
            shared = [cell for cell in cells if {grade_id(cell), cell["source"].strip()} & marks]
            # Any two lessons may share an ordinary cell or two, such as their imports.
            telling = any(map(role, shared)) or len(shared) > len(cells) / 4
            return len(shared) if telling else 0, lesson.name == self._named(file_name)

        found = []
        while likeness(best := max(self._lessons, key=likeness))[0]:
            found.append(best)
            for cell in best.released["cells"]:
                marks -= {grade_id(cell), cell["source"].strip()}
        return found

    def notebook_for(self, lesson: Lesson) -> Notebook:
        copies, solved = self._copies[lesson.name], self._solved[lesson.name]
        foreign = {} if copies else self._files_that_answer(lesson)
        # A file that cannot be read might be any lesson that is otherwise missing.
        suspects = [
            reason
            for name, reason in self._unreadable.items()
            if self._named(name) == lesson.name or (self._named(name) is None and not copies)
        ]
        if copies or foreign:
            notebook = _best_copy(copies or foreign, lesson)
            if foreign:
                about(notebook)["is_foreign"] = True
        else:
            notebook = blank_copy(lesson)
            named = [name for name in self._others if self._named(name) == lesson.name]
            suspects += [f"{name} holds nothing of this lesson." for name in named]
        for name, digest in solved.items():
            text = f"{name} is the course's own solved notebook, which is never graded."
            add_note(notebook, "copies", text, needs_look=digest != lesson.solved_fingerprint)
        for reason in suspects:
            add_note(notebook, "unreadable", reason, needs_look=True)
        if not (copies or foreign or suspects):
            others = "".join(f" {name} is not this lesson." for name in list(self._others)[:5])
            add_note(notebook, "missing", f"It was not handed in.{others}", needs_look=True)
        return notebook

    def _files_that_answer(self, lesson: Lesson) -> Files:
        """Those that share no cell with the lesson, but define a name that its tests want."""
        wanted = set().union(*lesson.answer_names.values())
        return {
            name: pieces
            for name, pieces in self._others.items()
            if any(wanted & names_bound(it.source) for it in pieces if it.kind == "code")
        }


def _best_copy(files: Files, lesson: Lesson) -> Notebook:
    starters = {cell["source"].strip() for cell in lesson.cells if role(cell) == "answer"}
    notebooks = {name: repair(pieces, lesson) for name, pieces in files.items()}
    answers = {
        name: {c["source"].strip() for c in notebook["cells"] if role(c) == "answer"} - starters
        for name, notebook in notebooks.items()
    }
    expected = f"{lesson.name}.ipynb"
    chosen = max(files, key=lambda name: (len(answers[name]), name == expected, len(name), name))
    notebook = notebooks[chosen]
    about(notebook)["file"] = chosen
    shares = sorted(
        share for pieces in files.values() for it in pieces for share in it.shares_at_home
    )
    about(notebook)["shares_at_home"] = dict(shares)  # The best comes last, and stays.
    if chosen != expected:
        add_note(notebook, "repair", f"{chosen} was recognised as {expected}.")
    for other in sorted(files.keys() - {chosen}):
        text = (
            f"{other} is this lesson too. {chosen} was graded, as it has at least as many answers."
        )
        add_note(notebook, "copies", text, needs_look=not answers[other] <= answers[chosen])
    return notebook
