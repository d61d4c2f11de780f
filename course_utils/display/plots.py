"""`plot_tokens`: how many tokens each turn costs, under one policy or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from io import StringIO
from itertools import cycle
from typing import Any

from course_utils.display.markup import GREY, being_graded, figure, image, span, table
from course_utils.errors import CourseError

if not being_graded():
    import_module("matplotlib.figure")  # With the lesson's imports, so the first plot is quick.

# Each stands out from both a white and a near-black page.
_LINES = [
    ("#3d85d1", "-", "o"),
    ("#d1701c", "--", "s"),
    ("#2a9670", ":", "^"),
    ("#a86bc9", "-.", "D"),
]
_LOOK: Any = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "grid.color"], GREY),
    **dict.fromkeys(["xtick.color", "ytick.color"], GREY),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left"], False),
    "svg.fonttype": "none",
    "font.size": 9.5,
    "svg.hashsalt": "course",  # or the SVG's ids would differ in every run
    "text.parse_math": False,
}


def plot_tokens(
    series: Mapping[str, Sequence[float]],
    *,
    limit: float | None = None,
    title: str = "Tokens sent to the model",
) -> "TokenPlot":
    """Plot one line for each `{label: tokens in each turn}`, and a level line at `limit`."""
    if not isinstance(series, Mapping) or not series:
        raise CourseError('plot_tokens() needs labelled lists, such as {"full": [40, 95, 150]}.')
    return TokenPlot({str(label): list(values) for label, values in series.items()}, limit, title)


@dataclass(repr=False)
class TokenPlot:
    series: dict[str, list[float]]
    limit: float | None
    title: str

    def _rows(self) -> list[list[str]]:
        rows = [
            [label, ", ".join(f"{n:.10g}" for n in values)] for label, values in self.series.items()
        ]
        return rows if self.limit is None else [*rows, ["limit", f"{self.limit:.10g}"]]

    def __repr__(self) -> str:
        return "\n".join([f"{self.title}, by turn", *(": ".join(row) for row in self._rows())])

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        if being_graded():  # loading matplotlib would slow every submission
            rows = [[span("prose", cell) for cell in row] for row in self._rows()]
            html = figure(table("state", [self.title, "By turn"], rows))
        else:
            html = image(self._svg(), repr(self))
        return {"text/plain": repr(self), "text/html": html}

    def _svg(self) -> str:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        with rc_context(_LOOK):
            plot = Figure(figsize=(7, 2.9), layout="constrained")
            axes = plot.subplots()
            for values, (color, dashes, marker) in zip(self.series.values(), cycle(_LINES)):
                look: Any = {"color": color, "linestyle": dashes, "marker": marker, "markersize": 4}
                axes.plot(
                    range(1, len(values) + 1), values, markevery=len(values) // 30 + 1, **look
                )
            labels = list(self.series)
            if self.limit is not None:
                axes.axhline(self.limit, color="#d9534f", linewidth=1, linestyle=(0, (8, 3)))
                labels.append(f"limit: {self.limit:,.10g}")
            axes.legend(
                axes.lines,
                labels,
                frameon=False,
                loc="upper left",
                bbox_to_anchor=(1, 1),
                handlelength=3,
            )
            axes.set_title(self.title, loc="left", fontsize=10.5)
            axes.set_xlabel("Turn")
            axes.set_ylim(bottom=0)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.yaxis.set_major_formatter("{x:,.10g}")
            axes.tick_params(axis="y", length=0)
            axes.grid(axis="y", alpha=0.25, linewidth=0.6)
            svg = StringIO()
            plot.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        return svg.getvalue()
