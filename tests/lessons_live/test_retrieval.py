"""The figures that lesson 18 states, for each of the embeddings that it names."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
from langchain_core.vectorstores import InMemoryVectorStore

from course_utils.errors import CourseError
from course_utils.handbook import POLICIES, QUESTIONS
from course_utils.model import get_embeddings
from course_utils.paths import COURSE
from tests.lessons import cells_of, lesson_path, names_bound, statements_of

LESSON = lesson_path("18")
PROSE = "\n".join(cell["source"] for cell in cells_of(LESSON))


def measure(trained):
    """The questions found at 1 and at 3, and whether a sentence is close to its negation."""
    lesson = {}
    for statement in statements_of(LESSON):
        is_import = isinstance(statement, ast.ImportFrom) and "langchain." not in statement.module
        if is_import or names_bound(statement) & {"HEADINGS", "sections", "missed"}:
            exec(ast.unparse(statement), lesson)
    embeddings = get_embeddings(trained=trained)
    chunks = lesson["sections"](POLICIES, strip_headers=False)
    store = InMemoryVectorStore.from_documents(chunks, embeddings)
    yes, no = re.search(r'more than 0.9 to "(.+?)" against "(.+?)"', PROSE).groups()
    [(_, score)] = InMemoryVectorStore.from_texts([yes], embeddings).similarity_search_with_score(
        no
    )
    return [*(len(QUESTIONS) - len(lesson["missed"](store, k)) for k in (1, 3)), score > 0.9]


def stated(call):
    row = re.search(rf"\| `{re.escape(call)}`.* (\d+) of 12 \| (\d+) of 12", PROSE)
    return [*map(int, row.groups()), True]


def test_the_thesaurus_has_the_stated_recall():
    assert measure(trained=False) == stated("get_embeddings()")


@pytest.mark.release
def test_the_trained_model_has_the_stated_recall(tmp_path):
    project = tomllib.loads((COURSE / "pyproject.toml").read_text())["project"]
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", sys.executable]
    extra = project["optional-dependencies"]["embeddings"]
    subprocess.run([*install, "--target", tmp_path / "extra", *extra], check=True)
    # The second use must need no network, and must not even try it.
    program = """
import json, sys
from course_utils.model import get_embeddings
from tests.lessons_live.test_retrieval import measure

get_embeddings(trained=True)
tries, watched = [], ("socket.getaddrinfo", "socket.connect")
sys.addaudithook(lambda event, _: event in watched and tries.append(event))
print(json.dumps([measure(trained=True), tries]))
"""
    variables = {"PYTHONPATH": str(tmp_path / "extra"), "HF_HOME": str(tmp_path / "models")}
    variables["HF_HUB_ETAG_TIMEOUT"] = "300"  # The client fails on a huge one from the shell.
    said = subprocess.check_output(
        [sys.executable, "-c", program], cwd=COURSE, env=os.environ | variables
    )
    assert json.loads(said) == [stated("get_embeddings(trained=True)"), []]


def test_without_the_extra_the_trained_model_says_what_to_install(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(CourseError, match="pip install fastembed"):
        get_embeddings(trained=True)
