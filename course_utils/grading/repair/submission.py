"""Finds each lesson among the files that a student handed in, by content."""

from pathlib import Path

from course_utils.errors import CourseError
from course_utils.grading.lesson import Lesson
from course_utils.grading.repair.cells import blank_copy, repair
from course_utils.grading.repair.pieces import Piece, pieces_of
from course_utils.notebook.cells import grade_id, role
from course_utils.notebook.files import read_notebook
from course_utils.notebook.metadata import about, add_note
from course_utils.notebook.shapes import Notebook

_MOST_FILE_BYTES = 100 * 2**20
_MOST_CELLS = 2000
_MOST_TYPED_CHARACTERS = 2**20


def files_in(folder: Path) -> list[Path]:
    """Leaving out hidden files, such as .env, and links, which could point at anything."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.resolve() == folder.resolve() / path.relative_to(folder)
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]


def is_notebook(path: Path) -> bool:
    return ".ipynb" in path.name.lower()  # A browser may save one as x.ipynb.txt.


def repaired_notebooks(folder: Path, lessons: list[Lesson]) -> list[Notebook]:
    """One for each lesson, whether or not it was handed in."""
    copies: dict[str | None, dict[str, list[Piece]]] = {}
    unreadable: dict[str, str] = {}
    for path in filter(is_notebook, files_in(folder)):
        name = path.relative_to(folder).as_posix()
        try:
            pieces = _read(path)
        except CourseError as error:
            unreadable[name] = str(error).replace(str(path), name)
        else:
            copies.setdefault(_recognise(name, pieces, lessons), {})[name] = pieces
    notebooks = []
    for lesson in lessons:
        # A file that cannot be read might be any lesson that is otherwise missing.
        suspects = [
            reason
            for name, reason in unreadable.items()
            if _named(name, lessons) == lesson.name
            or (_named(name, lessons) is None and lesson.name not in copies)
        ]
        if lesson.name in copies:
            notebook = _best_copy(copies[lesson.name], lesson)
        else:
            notebook = blank_copy(lesson)
            if not suspects:
                others = "".join(f" {name} is not this lesson." for name in copies.get(None, {}))
                add_note(notebook, "missing", f"It was not handed in.{others}", needs_look=True)
        for reason in suspects:
            add_note(notebook, "unreadable", reason, needs_look=True)
        notebooks.append(notebook)
    return notebooks


def _read(path: Path) -> list[Piece]:
    if path.stat().st_size > _MOST_FILE_BYTES:
        raise CourseError(f"{path} is larger than {_MOST_FILE_BYTES // 2**20} MB.")
    try:
        cells = read_notebook(path)["cells"]
    except RecursionError:
        raise CourseError(f"{path} is nested too deeply to be a notebook.") from None
    if len(cells) > _MOST_CELLS or sum(len(c["source"]) for c in cells) > _MOST_TYPED_CHARACTERS:
        raise CourseError(f"{path} has more than {_MOST_CELLS} cells or 1 MB of text in them.")
    return pieces_of(cells)


def _named(file_name: str, lessons: list[Lesson]) -> str | None:
    fitting = [lesson.name for lesson in lessons if lesson.name.lower() in file_name.lower()]
    return max(fitting, key=len, default=None)


def _recognise(file_name: str, pieces: list[Piece], lessons: list[Lesson]) -> str | None:
    """The lesson that shares the most with these cells. The file's name only breaks a tie."""
    marks = {piece.grade_id for piece in pieces} | {piece.source.strip() for piece in pieces}
    named = _named(file_name, lessons)

    def likeness(lesson: Lesson) -> tuple[int, bool]:
        cells = lesson.released["cells"]
        shared = [cell for cell in cells if {grade_id(cell) or 0, cell["source"].strip()} & marks]
        # Any two lessons may share an ordinary cell or two, such as their imports.
        telling = any(map(role, shared)) or len(shared) > len(cells) / 4
        return len(shared) if telling else 0, lesson.name == named

    best = max(lessons, key=likeness)
    return best.name if any(likeness(best)) else None


def _best_copy(files: dict[str, list[Piece]], lesson: Lesson) -> Notebook:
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
    if chosen != expected:
        add_note(notebook, "repair", f"{chosen} was recognised as {expected}.")
    for other in sorted(files.keys() - {chosen}):
        text = (
            f"{other} is this lesson too. {chosen} was graded, as it has at least as many answers."
        )
        add_note(notebook, "copies", text, needs_look=not answers[other] <= answers[chosen])
    return notebook
