"""What the grader and a kernel say to each other, as one line of JSON each.

A kernel greets, then answers each request with the first line's number of each statement that it
begins, and a reply. A student's code can write anything to the same pipe.
"""

import re
from typing import Any, NotRequired, TypedDict

from course_utils.notebook.shapes import Output

# What a student's own computer may have, and a kernel has not: a package, a file, a key, a user.
_ONLY_AT_HOME = re.compile(
    r"^(ModuleNotFound|Import|FileNotFound|Permission|Connection\w*|OS|EOF|Usage)Error"
    r"|^(?!NameError|SyntaxError)\w+Error.*(\benviron\b|\bgetenv\b|API_KEY)",
    re.DOTALL,
)


def may_work_at_home(error: str, line: str) -> bool:
    """`error` is as Python prints it, such as "KeyError: 'KEY'", and `line` is what raised it."""
    return bool(_ONLY_AT_HOME.search(f"{error} {line}"))


class Settings(TypedDict):
    """The first thing that a server is told."""

    seed: str
    imports: list[str]  # statements
    exercises: list[str]
    confine: bool
    secrets: list[str]  # paths
    megabytes: int


class Start(TypedDict):
    """The first thing that a kernel is told."""

    folder: str  # all that it may write to
    working_folder: str


class Greeting(TypedDict, total=False):
    pid: int
    error: str


class Request(TypedDict):
    source: str
    visible_source: str  # without hidden tests
    is_test: bool
    skipped_lines: list[int]  # where the statements start that must not run
    past_any_error: bool  # and not only past one that may not happen at home
    errors_at_home: list[str]  # one of these ends the cell, as it did there


class Raised(TypedDict):
    output: Output
    may_work_at_home: bool
    is_last: bool  # The cell has no statement after it.


class Judgement(TypedDict):
    """A cell's last check of one exercise."""

    bundle: dict[str, Any]
    best_share: float  # of all the cell's checks of it
    raised: list[tuple[str, str]]  # each error that the check caught, and the student's line
    is_slow: bool


class Reply(TypedDict):
    outputs: list[Output]
    raised: list[Raised]
    judgements: dict[str, Judgement]  # by exercise
    undone: list[str]  # code that had been replaced before a check, and was put back
    tampered: list[str]  # what shows that this cell's checks cannot be trusted
    # What a test ends on.
    judgement: NotRequired[Judgement]
    number: NotRequired[float]
    text: NotRequired[str]
