"""`plot_tokens`: how many tokens each turn costs, under one policy or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from course_utils.display.line_chart import line_chart
from course_utils.display.markup import image
from course_utils.errors import CourseError


def plot_tokens(
    series: Mapping[str, Sequence[float]],
    *,
    limit: float | None = None,
    title: str = "Tokens sent to the model",
) -> TokenPlot:
    """Plot one line for each `{label: tokens in each turn}`, and a level line at `limit`."""
    if not isinstance(series, Mapping) or not series:
        raise CourseError('plot_tokens() needs labelled lists, such as {"full": [40, 95, 150]}.')
    lines = {str(label): _numbers(label, values) for label, values in series.items()}
    return TokenPlot(lines, None if limit is None else _numbers("limit", [limit])[0], title)


def _numbers(label: str, values: Sequence[float]) -> list[float]:
    try:
        numbers = list(values)
        if all(map(isfinite, numbers)):
            return list(map(float, numbers))
    except TypeError:
        pass
    raise CourseError(f"plot_tokens() needs numbers for {label!r}, but got {values!r:.80}.")


@dataclass(repr=False)
class TokenPlot:
    series: dict[str, list[float]]
    limit: float | None
    title: str

    def __repr__(self) -> str:
        lines = [f"{self.title}, by turn"]
        for label, values in self.series.items():
            lines.append(f"{label}: {', '.join(f'{n:.10g}' for n in values)}")
        return "\n".join(lines if self.limit is None else [*lines, f"limit: {self.limit:.10g}"])

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        svg = line_chart(self.series, self.limit, self.title, "Turn")
        return {"text/plain": repr(self), "text/html": image(svg, repr(self))}
