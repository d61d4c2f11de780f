"""The types of a notebook's JSON: nbformat's, nbgrader's and our own."""

from typing import Any, Literal, NotRequired, TypedDict

Status = Literal["passed", "failed", "not_attempted"]
NoteKind = Literal[
    "repair",  # a file or cell was not as released, and was put right
    "copies",  # one of several copies of an answer or a notebook was chosen
    "missing",  # a notebook or an answer cell was not handed in
    "unreadable",  # a file is not a notebook that can be read
    "crash",
    "timeout",
    "denied",  # code tried something that confinement refuses
    "tampering",  # code changed the checks
    "ungraded",  # a test gave no score
    "raised",  # the student's own code raised, and that may have changed the score
    "differs",  # the score is below what the student saw
    "machine",  # the grading machine was at fault, so the next run grades it again
]


class Note(TypedDict):
    """What the grader tells the instructor about one notebook."""

    kind: NoteKind
    text: str  # plain text, which may quote the student: escape it in a page
    needs_look: bool


class About(TypedDict, total=False):
    """A notebook's `metadata.lgcourse`."""

    lesson: str
    fingerprint: str  # of a student's copy, as it was generated
    file: str | None  # in autograded/: the file that was graded, if there was one
    notes: list[Note]
    shipped: bool  # `lgcourse start` copied it from the package, so a later start may refresh it
    earlier_shares: dict[str, float]  # by exercise, from 0 to 1: results whose outputs are gone
    shares_at_home: dict[str, float]  # in autograded/: the best that the submitted file showed
    is_foreign: bool  # in autograded/: the submitted file is not a copy of the release


class CellAbout(TypedDict, total=False):
    """A cell's `metadata.lgcourse`."""

    # These are all in autograded/.
    ungraded: bool
    by_student: bool  # the student wrote or changed it
    without_hidden_tests: str  # its source, if the student may not see all of it
    put_back: bool  # the student's notebook did not have this cell at this place
    errors_at_home: list[str]  # their names, in the submitted cell; absent if it was never run
    outdated_hand_score: float  # it was given before the answer changed


class NbgraderFields(TypedDict, total=False):
    """A cell's `metadata.nbgrader`."""

    grade_id: str
    grade: bool
    solution: bool
    locked: bool
    task: bool
    points: float
    checksum: str
    cell_type: str
    schema_version: int


class CellMetadata(TypedDict, total=False):
    nbgrader: NbgraderFields
    lgcourse: CellAbout
    criteria_points: int  # what the check itself is worth, whatever the cell's points are
    tags: list[str]


class Output(TypedDict, total=False):
    output_type: str
    name: str
    text: str
    data: dict[str, Any]
    metadata: dict[str, Any]
    execution_count: int | None
    ename: str
    evalue: str
    traceback: list[str]


class Cell(TypedDict):
    cell_type: str
    source: str
    metadata: CellMetadata
    id: NotRequired[str]
    outputs: NotRequired[list[Output]]
    execution_count: NotRequired[int | None]
    attachments: NotRequired[dict[str, dict[str, str]]]


class NotebookMetadata(TypedDict, total=False):
    lgcourse: About
    kernelspec: dict[str, str]
    language_info: dict[str, Any]


class Notebook(TypedDict):
    cells: list[Cell]
    metadata: NotebookMetadata
    nbformat: int
    nbformat_minor: int


class SavedCriterion(TypedDict):
    name: str
    points: int
    passed: bool
    diagnosis: str | None


class SavedResult(TypedDict):
    """What a check leaves among its cell's outputs."""

    exercise: str
    status: Status
    score: float
    max_score: float
    criteria: list[SavedCriterion]
