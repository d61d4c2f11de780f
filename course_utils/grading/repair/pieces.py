"""The little that the grader takes from a submitted cell, whatever state the cell is in."""

from dataclasses import dataclass
from typing import Any

from course_utils.notebook.shapes import Cell


@dataclass(eq=False)
class Piece:
    """A submitted cell. `origin` is its place in the release, or None for the student's own."""

    kind: str
    source: str
    grade_id: str | None = None
    id: str | None = None
    attachments: dict[str, dict[str, str]] | None = None
    origin: int | None = None


def pieces_of(cells: list[Cell]) -> list[Piece]:
    return [
        Piece(
            kind=cell["cell_type"] if cell.get("cell_type") in ("markdown", "raw") else "code",
            source=cell["source"].replace("\r\n", "\n").encode(errors="replace").decode(),
            grade_id=_text_at(cell, "metadata", "nbgrader", "grade_id"),
            id=_text_at(cell, "id") or _text_at(cell, "metadata", "id"),  # Colab uses the second.
            attachments=_images(cell.get("attachments")),
        )
        for cell in cells
    ]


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
