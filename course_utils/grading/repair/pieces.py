"""The little that the grader takes from a submitted cell, whatever state the cell is in."""

import re
from dataclasses import dataclass, field
from typing import Any

from course_utils.notebook.results import saved_errors, saved_results
from course_utils.notebook.shapes import Cell

_PASTED_PICTURE = re.compile(r"data:(image/(?:png|jpeg));base64,([\w+/=]+)")


@dataclass(eq=False)
class Piece:
    """A submitted cell. `origin` is its place in the release, or None for the student's own."""

    kind: str
    source: str
    grade_id: str | None = None
    id: str | None = None
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    errors_at_home: list[str] | None = None  # None if it was not run
    shares_at_home: list[tuple[str, float]] = field(default_factory=list)
    origin: int | None = None
    put_back: bool = False


def piece_of(cell: Cell) -> Piece:
    piece = Piece(
        kind=cell["cell_type"] if cell.get("cell_type") in ("markdown", "raw") else "code",
        source=cell["source"].replace("\r\n", "\n").encode(errors="replace").decode(),
        grade_id=_text_at(cell, "metadata", "nbgrader", "grade_id"),
        id=_text_at(cell, "id") or _text_at(cell, "metadata", "id"),  # Colab uses the second.
        attachments=_images(cell.get("attachments")),
        shares_at_home=[
            (it["exercise"], it["score"] / (it["max_score"] or 1)) for it in saved_results(cell)
        ],
    )
    if cell.get("execution_count"):
        piece.errors_at_home = [str(error.get("ename"))[:100] for error in saved_errors(cell)]

    def attach(picture: re.Match[str]) -> str:
        name = f"pasted-{len(piece.attachments)}"
        piece.attachments[name] = {picture[1]: picture[2]}
        return f"attachment:{name}"

    if piece.kind == "markdown":  # Colab and VS Code write a pasted picture into the text.
        piece.source = _PASTED_PICTURE.sub(attach, piece.source)
    return piece


def _images(attachments: Any) -> dict[str, dict[str, str]]:
    return {
        name: {kind: image}
        for name in (attachments if isinstance(attachments, dict) else ())
        for kind in ("image/png", "image/jpeg")
        if (image := _text_at(attachments, name, kind))
    }


def _text_at(value: Any, *keys: str) -> str | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None
