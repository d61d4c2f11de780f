"""What a check found."""

from dataclasses import dataclass, field
from html import escape
from textwrap import indent
from typing import Any

from course_utils.notebook.results import RESULT_MIME
from course_utils.notebook.shapes import SavedResult, Status

_MARKS = {"passed": "✓", "failed": "✗", "not_attempted": "○"}
_COLOURS = {"passed": "#2e9e5b", "failed": "#e0533d", "not_attempted": "#8a8a8a"}
_CODE_STYLE = "font-family: monospace; white-space: pre-wrap; overflow-wrap: anywhere"


@dataclass
class Verdict:
    """The outcome of one criterion. It passed if there is no diagnosis."""

    name: str
    points: int
    diagnosis: str | None = None
    rows: dict[str, str] = field(default_factory=dict)
    unwritten: bool = False
    points_withheld: bool = False

    @property
    def passed(self) -> bool:
        return self.diagnosis is None and not self.points_withheld

    @property
    def status(self) -> Status:
        if self.points_withheld:
            return "not_attempted"
        return "passed" if self.passed else "failed"

    @property
    def title(self) -> str:
        return self.name + (" (counts once the main part works)" if self.points_withheld else "")


@dataclass(repr=False)
class CheckResult:
    exercise: str
    verdicts: list[Verdict]
    hint_count: int

    @property
    def status(self) -> Status:
        if all(verdict.passed for verdict in self.verdicts):
            return "passed"
        if all(verdict.unwritten or verdict.points_withheld for verdict in self.verdicts):
            return "not_attempted"
        return "failed"

    @property
    def score(self) -> float:
        return float(sum(verdict.points for verdict in self.verdicts if verdict.passed))

    @property
    def max_score(self) -> float:
        return float(sum(verdict.points for verdict in self.verdicts))

    @property
    def feedback(self) -> str:
        lines = [f"{_MARKS[self.status]} {self.exercise}   {self._tally}"]
        for verdict, rows, diagnosis in self._details():
            lines.append(f"  {_MARKS[verdict.status]} {verdict.title}")
            for label, text in rows.items():
                lines.append(f"      {label:<9} {indent(text, ' ' * 16).lstrip()}")
            if diagnosis:
                lines.append(f"      {diagnosis}")
        return "\n".join([*lines, f"  {self._advice}"]).rstrip()

    def __repr__(self) -> str:
        return self.feedback

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        record: SavedResult = {
            "exercise": self.exercise,
            "status": self.status,
            "score": self.score,
            "max_score": self.max_score,
            "criteria": [
                {"name": v.name, "points": v.points, "passed": v.passed, "diagnosis": v.diagnosis}
                for v in self.verdicts
            ],
        }
        # nbgrader reads the score from text/plain, and gives full marks for any other text there.
        return {"text/plain": str(self.score), "text/html": self._html(), RESULT_MIME: record}

    @property
    def _tally(self) -> str:
        tally = f"{self.score:g} of {self.max_score:g} points"
        return f"not attempted, {tally}" if self.status == "not_attempted" else tally

    @property
    def _advice(self) -> str:
        if self.status == "not_attempted":
            return "Write your answer in the cell above and run it, then run this cell again."
        if self.status == "failed" and self.hint_count:
            return f'hint("{self.exercise}") gives the first of {self.hint_count} hints.'
        return ""

    def _details(self) -> list[tuple[Verdict, dict[str, str], str | None]]:
        """Each verdict with what to show under it. A repeated diagnosis is told once."""
        details: list[tuple[Verdict, dict[str, str], str | None]] = []
        told: dict[tuple[str | None, str | None], str] = {}
        for verdict in self.verdicts if self.status != "not_attempted" else []:
            cause = (verdict.diagnosis, verdict.rows.get("raised"))
            if verdict.diagnosis and cause in told:
                details.append((verdict, {}, f"The same cause as in “{told[cause]}”."))
            else:
                details.append((verdict, verdict.rows, verdict.diagnosis))
                told[cause] = verdict.name
        return details

    def _html(self) -> str:
        # Inline styles, because JupyterLab drops <style> from a notebook that it does not trust.
        parts = [f"<div>{_mark(self.status)} <b>{escape(self.exercise)}</b> · {self._tally}</div>"]
        for verdict, rows, diagnosis in self._details():
            parts.append(f"<div>{_mark(verdict.status)} {escape(verdict.title)}</div>")
            for label, text in rows.items():
                parts.append(
                    '<div style="display: flex; margin-left: 1.6em; font-size: 95%">'
                    f'<span style="min-width: 5.5em; opacity: 0.7">{escape(label)}</span>'
                    f'<span style="{_CODE_STYLE}">{escape(text)}</span></div>'
                )
            if diagnosis:
                parts.append(
                    f'<div style="margin: 0.2em 0 0.5em 1.6em"><i>{escape(diagnosis)}</i></div>'
                )
        parts.append(f'<div style="opacity: 0.75">{escape(self._advice)}</div>')
        frame = f"border-left: 4px solid {_COLOURS[self.status]}; padding: 0.3em 0.9em"
        return (
            f'<div class="mathjax_ignore" style="{frame}; line-height: 1.6">{"".join(parts)}</div>'
        )


def _mark(status: Status) -> str:
    return f'<b style="color: {_COLOURS[status]}">{_MARKS[status]}</b>'
