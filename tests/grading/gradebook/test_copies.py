"""Which answers the class report lists as the same."""

import nbformat
import pytest

from course_utils.grading.course import open_course
from course_utils.grading.gradebook.copies import CopyFinder, SameAnswer
from tests.grading.small_course import MERGE, MODULE, SmallCourse

LONG = """\
def merge_preferences(current: dict, update: dict) -> dict:
    merged, removed = dict(current), []
    for key, value in update.items():
        if value is None and key in merged:
            removed.append(merged.pop(key))
        elif isinstance(value, dict) and not value.get("keep", True):
            merged[key] = {name: part for name, part in value.items() if name != "keep"}
        elif value is not None:
            merged[key] = value
    if len(removed) > 3:
        print(f"{len(removed)} preferences were removed", sorted(map(str, removed)))
    return {key: merged[key] for key in sorted(merged, key=lambda it: str(it).lower())}"""
DISGUISED = (
    LONG.replace("merged", "out")
    .replace(": dict", "")
    .replace('"', "'")
    .replace("dict:\n", 'dict:\n    """Mine."""\n\n    # All my own.\n')
)
OTHER = LONG.replace("sorted(merged,", "max(merged,")


@pytest.fixture
def groups_of(tmp_path):
    course = SmallCourse(tmp_path)
    path = tmp_path / "solutions" / MODULE / "checked.ipynb"
    solved = nbformat.read(path, 4)
    next(cell for cell in solved.cells if cell.id == "merge_preferences").source = LONG
    nbformat.write(solved, path)

    def find(**answers):
        finder = CopyFinder(open_course(tmp_path, MODULE), MODULE)
        for student, source in answers.items():
            finder.add(student, "checked", course.blank().set("merge_preferences", source).notebook)
        return finder.groups()

    return find


def test_names_and_layout_hide_nothing(groups_of):
    assert groups_of(ada=DISGUISED, bo=OTHER) == [
        SameAnswer("checked", "merge_preferences", ["ada"], is_reference=True)
    ]
    assert groups_of(bo=OTHER, cy=OTHER.replace("value", "v")) == [
        SameAnswer("checked", "merge_preferences", ["bo", "cy"], is_reference=False)
    ]


@pytest.mark.parametrize("source", [MERGE, "def (", "x = 0x" + "f" * 9000, "(" * 500])
def test_short_or_broken_answers_are_left_out(groups_of, source):
    assert groups_of(ada=source, bo=source) == []
