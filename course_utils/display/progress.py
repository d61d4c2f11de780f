"""`progress`: points by lesson, with links."""

import os
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from course_utils.display.markup import div, figure, span, table
from course_utils.student.points import Standing, as_text, next_lesson, read_progress, total
from course_utils.student.workspace import work_folder


def progress() -> Progress:
    """Show the points in your saved notebooks, and what comes next."""
    folder = Path(os.path.relpath(work_folder()))  # Links in a notebook are relative to it.
    return Progress(read_progress(folder), folder)


@dataclass(repr=False)
class Progress:
    lessons: list[Standing]
    folder: Path

    def __repr__(self) -> str:
        return as_text(self.lessons)

    def _repr_html_(self) -> str:
        rows = [
            [
                f"{lesson.mark}&ensp;{self._link(lesson)}",
                _bar(lesson),
                f"{lesson.score:g}&nbsp;of&nbsp;{lesson.max_score:g}",
                span("note", lesson.remark),
            ]
            for lesson in self.lessons
        ]
        lesson = next_lesson(self.lessons)
        ahead = f"Next: {self._link(lesson)}" if lesson else "You have finished the course."
        return figure(
            f"<div><b>{total(self.lessons)}.</b> {ahead}</div>"
            + table("progress", ["Lesson", "Points", "", ""], rows)
            + div("note", "Only saved work counts. Save a lesson, then run this cell again.")
        )

    def _link(self, lesson: Standing) -> str:
        if lesson.path is None:
            return escape(lesson.title)
        return (
            f'<a href="{quote((self.folder / lesson.path).as_posix())}">{escape(lesson.title)}</a>'
        )


def _bar(lesson: Standing) -> str:
    look = f"width:{lesson.score / (lesson.max_score or 1):.0%};border-top:8px solid"
    return f'<div class="lg-track"><div class="lg-bar lg-earned" style="{look}"></div></div>'
