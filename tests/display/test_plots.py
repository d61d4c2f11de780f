import re
from base64 import b64decode

import pytest

from course_utils import plot_tokens
from course_utils.errors import CourseError


def test_lines_differ_in_style_and_labels_stay_text():
    plot = plot_tokens({"$1 <full> $^": [40, 90, 1234567], "_window": [40, 60]}, limit=100)
    shown = plot._repr_mimebundle_()
    assert shown == plot._repr_mimebundle_()
    assert shown["text/plain"].splitlines()[1:] == [
        "$1 <full> $^: 40, 90, 1234567",
        "_window: 40, 60",
        "limit: 100",
    ]
    svg = b64decode(re.search(r'base64,([^"]*)', shown["text/html"])[1]).decode()
    assert len(set(re.findall(r"stroke-dasharray: ([^;]*)", svg))) == 2  # and one solid line
    for label in ("$1 &lt;full&gt; $^", "_window", "limit: 100", "1,000,000"):
        assert f"{label}</text>" in svg


def test_grading_gets_a_table(monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    html = plot_tokens({"full": [40, 90]})._repr_mimebundle_()["text/html"]
    assert "40, 90" in html and "<img" not in html


def test_a_bare_list_is_refused():
    with pytest.raises(CourseError, match="labelled lists"):
        plot_tokens([40, 90])
