"""Draws a line chart as SVG."""

from collections.abc import Iterable
from itertools import cycle
from math import ceil, floor, log10

from course_utils.display.markup import FONT, GREY, svg_text

# Each colour stands out from both a white and a near-black page. With five colours and four
# patterns, twenty lines differ.
_COLOURS = ["#3d85d1", "#d1701c", "#2a9670", "#a86bc9", "#a08c1e"]
_PATTERNS = [
    ("none", "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"),  # dashes, and the path of a marker
    ("7 3", "M-3-3h6v6h-6z"),
    ("2 3", "M0-4l4 7h-8z"),
    ("10 3 2 3", "M0-4l4 4l-4 4l-4-4z"),
]
_LIMIT_LOOK = 'stroke="#d9534f" stroke-width="1.3" stroke-dasharray="11 4"'
_WIDTH, _HEIGHT, _TOP, _ROW = 460, 205, 32, 20  # pixels: the plot area, and a row of the legend
_MOST_MARKERS = 30

Point = tuple[float, float]


def line_chart(series: dict[str, list[float]], limit: float | None, title: str, across: str) -> str:
    """A line for each labelled list, over 1, 2, 3 and so on, and a level line at `limit`."""
    values = [0, limit or 0, *(value for line in series.values() for value in line)]
    levels = _round_numbers(min(values), max(values) if any(values) else 1, most=6)
    level_names = [f"{level:,.10g}" for level in levels]
    longest = max(2, *map(len, series.values()))
    left = 12 + max(map(_text_width, level_names))
    right, bottom = left + _WIDTH, _TOP + _HEIGHT

    def x(position: float) -> float:
        return left + 16 + (_WIDTH - 32) * (position - 1) / (longest - 1)

    def y(value: float) -> float:
        return bottom - _HEIGHT * (value - levels[0]) / (levels[-1] - levels[0])

    parts = [_text((left, 17), title, 'font-size="14"')]
    for level, name in zip(levels, level_names, strict=True):
        faint = f'stroke="{GREY}" opacity="{0.25 if level else 1}"'
        parts.append(_line([(left, y(level)), (right, y(level))], faint))
        parts.append(_text((left - 6, y(level) + 4), name, 'text-anchor="end"'))
    for position in _round_numbers(0, longest, most=10):
        if 1 <= position <= longest and position % 1 == 0:
            parts.append(
                _line([(x(position), bottom), (x(position), bottom + 4)], f'stroke="{GREY}"')
            )
            parts.append(
                _text((x(position), bottom + 18), f"{position:,.0f}", 'text-anchor="middle"')
            )
    parts.append(_text((left + _WIDTH / 2, bottom + 36), across, 'text-anchor="middle"'))

    labels: list[str] = []

    def draw(label: str, points: list[Point], look: str, marker: str = "") -> None:
        row = _TOP + 8 + _ROW * len(labels)
        labels.append(label)
        parts.extend([_line(points, look), _line([(right + 14, row), (right + 50, row)], look)])
        parts.append(_text((right + 58, row + 4), label))
        marked = [*points[:: len(points) // _MOST_MARKERS + 1], (right + 32, row)] if marker else []
        parts.extend(f'<path transform="translate({_pair(at)})" {marker}/>' for at in marked)

    for (label, line), colour, (dashes, shape) in zip(
        series.items(), cycle(_COLOURS), cycle(_PATTERNS)
    ):
        points = [(x(position), y(value)) for position, value in enumerate(line, 1)]
        look = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        draw(label, points, look, f'fill="{colour}" d="{shape}"')
    if limit is not None:
        draw(f"limit: {limit:,.10g}", [(left, y(limit)), (right, y(limit))], _LIMIT_LOOK)

    width = max(right + 62 + max(map(_text_width, labels)), left + _text_width(title) * 14 // 12)
    height = max(bottom + 44, _TOP + 8 + _ROW * len(labels))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONT}" font-size="12.5" fill="{GREY}">'
        f"{''.join(parts)}</svg>"
    )


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    """Evenly spaced, from `low` or below to `high` or above, in about `most` steps at most."""
    least = (high - low) / most
    step = min(it for n in (1, 2, 5, 10) if (it := n * 10 ** floor(log10(least))) >= least)
    return [n * step for n in range(floor(low / step), ceil(high / step) + 1)]


def _text_width(text: str) -> int:
    """A generous guess, because the font is the reader's."""
    return sum(
        13 if ord(char) > 0x2000 or char in "MWmw@%" else 9 if char.isupper() else 7
        for char in text
    )


def _pair(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


def _line(points: Iterable[Point], look: str) -> str:
    return f'<polyline points="{" ".join(map(_pair, points))}" fill="none" {look}/>'


def _text(at: Point, text: str, look: str = "") -> str:
    return f'<text x="{at[0]:.1f}" y="{at[1]:.1f}" {look}>{svg_text(text)}</text>'
