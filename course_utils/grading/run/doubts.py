"""Says where a marked notebook's score may not be what its student earns at home, and why.

The results that were saved in the submitted file are evidence here. They never earn points.
"""

import re
from itertools import takewhile

from course_utils.grading.lesson import checked_exercise, visible_source
from course_utils.grading.run.execution import Execution, cell_name
from course_utils.grading.run.kernel.messages import Raised, may_work_at_home
from course_utils.grading.run.marking import deciding_check, fail, score
from course_utils.notebook.cells import about_cell, name_of, points, role
from course_utils.notebook.metadata import about, add_note
from course_utils.notebook.results import saved_errors, saved_results
from course_utils.notebook.shapes import Cell, Notebook, NoteKind, Output

_DENIED = re.compile(r"Permission denied|Operation not permitted")
_SYNTAX = {"SyntaxError", "IndentationError", "TabError"}
_LONGEST_QUOTE = 200


def lost_tests(execution: Execution) -> list[Cell]:
    tests = (it for it in execution.cells if role(it) == "test")
    return [it for it in tests if (earned := score(it)) is not None and earned < points(it)]


def own_errors(execution: Execution) -> list[tuple[Cell, Raised]]:
    """What the student's own cells raised."""
    return [
        (cell, raised)
        for cell in execution.cells
        if about_cell(cell).get("by_student") and cell["id"] in execution.replies
        for raised in execution.replies[cell["id"]]["raised"]
    ]


def things_lacked(test: Cell, execution: Execution) -> list[str]:
    """The errors in a test that say that a name, a file, a package or a key was not there."""
    judgement = deciding_check(test, execution)[1]
    errors = [(_quote(it), "".join(it["traceback"])) for it in _errors_to_tell(test)]
    errors += judgement["raised"] if judgement else []
    return [
        error[:_LONGEST_QUOTE]
        for error, line in errors
        if error.startswith("NameError") or may_work_at_home(error, line)
    ]


def note_doubts(notebook: Notebook, execution: Execution) -> None:
    lost = lost_tests(execution)
    undone = sorted({name for reply in execution.replies.values() for name in reply["undone"]})
    if undone:
        # A library may be patched for good reasons, which matters only if it cost points.
        matters = bool(lost) or any(name.startswith("course_utils") for name in undone)
        text = f"The notebook replaced {', '.join(undone[:5])}, which checks use. That was undone."
        add_note(notebook, "tampering", text, needs_look=matters)
    if lost and about(notebook).get("is_foreign"):
        text = f"{about(notebook)['file']} is not a copy of the lesson, so answers may be missed."
        add_note(notebook, "missing", text, needs_look=True)
    for test in lost:
        _explain_loss(notebook, test, execution)
    for cell, raised in own_errors(execution) if not lost else []:
        if raised["may_work_at_home"] and not raised["is_last"]:
            text = f"{cell_name(notebook, cell)} raised {_quote(raised['output'])}"
            add_note(notebook, "raised", f"{text}. The rest of it was run, as it may work at home.")


def _explain_loss(notebook: Notebook, test: Cell, execution: Execution) -> None:
    name, share = name_of(test), (score(test) or 0) / points(test)
    exercise = checked_exercise(test) or next((it["exercise"] for it in saved_results(test)), "")
    at_home = about(notebook).get("shares_at_home", {}).get(exercise)
    if not exercise and visible_source(test) == test["source"] and saved_errors(test):
        at_home = 1 if about_cell(test).get("errors_at_home") == [] else None
    is_as_at_home = at_home is not None and abs(at_home - share) < 1e-9

    def note(kind: NoteKind, text: str) -> None:
        add_note(notebook, kind, text, needs_look=not is_as_at_home)

    above = list(takewhile(lambda cell: cell is not test, notebook["cells"]))
    answer = next((it for it in reversed(above) if role(it) == "answer"), test)
    deciding, judgement = deciding_check(test, execution)
    is_unwritten = all(it["status"] == "not_attempted" for it in saved_results(test))
    is_blank = is_unwritten and deciding is test and "by_student" not in about_cell(answer)
    for cell, raised in own_errors(execution):
        error = raised["output"]
        if cell is answer and error["ename"] in _SYNTAX and is_unwritten:
            why = f"Your answer did not run. {_quote(error)}"
            fail(test, why, error["ename"])
        # The student may have answered in another cell, and that is the one that raised.
        if error["ename"] != "NotImplementedError" and not (is_blank and cell not in above):
            kind: NoteKind = "denied" if _DENIED.search(error["evalue"]) else "raised"
            note(kind, f"{cell_name(notebook, cell)} raised {_quote(error)}, and points were lost.")
    for lacked in [] if is_blank else things_lacked(test, execution)[:1]:
        note("denied" if _DENIED.search(lacked) else "raised", f"{name} met {lacked}.")
    if judgement and judgement["is_slow"]:
        text = f"{name} ran for so long that the answer may have been stopped."
        add_note(notebook, "timeout", text, needs_look=True)
    earlier = max((it["best_share"] for _, it in execution.checks_of(test)), default=0)
    seen = {"The saved notebook shows": at_home or 0, "An earlier check earned": earlier}
    for where, more in seen.items():
        if more > share + 1e-9:
            text = f"{name} earned {share * points(test):g}. {where} {more * points(test):g}."
            add_note(notebook, "differs", f"{text} {_why(test)}", needs_look=True)
            break


def _errors_to_tell(test: Cell) -> list[Output]:
    """Students read the notes, and an error's message can quote a hidden test."""
    hides = visible_source(test) != test["source"]
    return [it | {"evalue": ""} if hides else it for it in saved_errors(test)]


def _quote(error: Output) -> str:
    return f"{error['ename']}: {error['evalue']}".rstrip(": .")[:_LONGEST_QUOTE]


def _why(test: Cell) -> str:
    reasons = [f"{_quote(error)}." for error in _errors_to_tell(test)]
    for result in saved_results(test):
        reasons += [it["diagnosis"] for it in result["criteria"] if it["diagnosis"]]
    return f"Run from top to bottom, it gets: {reasons[0]}" if reasons else ""
