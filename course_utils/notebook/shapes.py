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


class CellAbout(TypedDict, total=False):
    """A cell's `metadata.lgcourse`."""

    ungraded: bool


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
