import subprocess
import sys

import pytest

from course_utils import plot_tokens
from course_utils.errors import CourseError
from tests.display.graphs import MARKUP, labels, picture


def drawn(plot):
    return picture(plot._repr_mimebundle_()["text/html"])


def points(line):
    return [tuple(map(float, pair.split(","))) for pair in line.get("points").split()]


def test_lines_differ_in_style_and_labels_stay_text():
    plot = plot_tokens({MARKUP: [40, 90, 1234567], "a\0b": [40, 60]}, limit=100)
    assert repr(plot).splitlines()[1:] == [
        f"{MARKUP}: 40, 90, 1234567",
        "a\0b: 40, 60",
        "limit: 100",
    ]
    lines = drawn(plot).findall("{*}polyline[@stroke-dasharray]")
    assert len({line.get("stroke-dasharray") for line in lines}) == 3
    assert {MARKUP, "a b", "limit: 100", "1,000,000"} <= set(labels(drawn(plot)))


def test_points_lie_where_the_axes_say():
    svg = drawn(plot_tokens({"full": [0, 300, 100]}, limit=200))
    place = {
        text.text: (float(text.get("x")), float(text.get("y"))) for text in svg.findall("{*}text")
    }
    line, _, limit, _ = map(points, svg.findall("{*}polyline[@stroke-dasharray]"))
    baseline = 4  # a label's letters stand a little below its line
    assert line == [
        (place[turn][0], pytest.approx(place[tokens][1] - baseline))
        for turn, tokens in [("1", "0"), ("2", "300"), ("3", "100")]
    ]
    assert limit[0][1] == pytest.approx(place["200"][1] - baseline)


@pytest.mark.parametrize(
    "series",
    [
        {"none": []},
        {"one": [7]},
        {"zeros": [0, 0]},
        {"saved": [-30, 12]},
        {"dollars": [0.0003, 0.0006]},
        {"long": range(5000)},
        {f"policy {n}": [n, 2 * n] for n in range(20)},
    ],
)
def test_everything_stays_inside_the_picture(series):
    svg = drawn(plot_tokens(series))
    for x, y in (point for line in svg.findall("{*}polyline") for point in points(line)):
        assert 0 <= x <= int(svg.get("width")) and 0 <= y <= int(svg.get("height"))
    assert len(labels(svg)) <= len(series) + 21


@pytest.mark.parametrize("values", [40, ["40"], [40, None], [float("nan")]])
def test_what_is_not_a_list_of_numbers_is_refused(values):
    with pytest.raises(CourseError, match="needs numbers for 'full'"):
        plot_tokens({"full": values})


def test_a_bare_list_is_refused():
    with pytest.raises(CourseError, match="labelled lists"):
        plot_tokens([40, 90])


def test_plotting_loads_no_large_library():
    code = "import sys, course_utils; course_utils.plot_tokens; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "numpy", "langgraph", "ipywidgets"} & set(loaded)
