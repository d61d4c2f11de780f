"""The manual against the product."""

import re

import pytest

import course_utils
from course_utils.cli import main
from course_utils.paths import COURSE
from tests.lessons import LESSONS, TASKS

PAGES = sorted([*COURSE.glob("*.md"), *COURSE.glob("docs/*.md")])


def text_of(name):
    return (COURSE / name).read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", text_of(page))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", text_of(page))
    for link in re.findall(r"(?m)(?:\]\(|^\[\w+\]: )([^\s):]+)(?:\)|$)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_reference_has_every_command_and_public_name():
    reference = text_of("docs/reference.md")
    names = [*(f"lgcourse {name}" for name in main.commands), *course_utils.__all__]
    assert [name for name in names if not re.search(rf"[` ]{name}\b", reference)] == []


def test_readme_counts_the_exercises_and_links_every_lesson():
    readme = text_of("README.md")
    assert f" {len(TASKS)} exercises" in readme
    assert [lesson.name for lesson in LESSONS if f"/{lesson.name})" not in readme] == []
