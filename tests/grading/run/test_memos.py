from typing import Literal

import pytest
from langchain_core.tools import structured, tool
from langgraph.pregel import _utils

from course_utils.grading.run.kernel import memos


@pytest.fixture
def with_memos(monkeypatch):
    def install():
        for module, name in [(structured, "create_schema_from_function"), (_utils, "dis")]:
            monkeypatch.setattr(module, name, getattr(module, name))  # To be put back afterwards.
        memos.install()

    return install


def made(kind=int, default=1, text="The tins.", parse_docstring=True):
    def stock(count: kind = default):
        return count

    stock.__doc__ = f"Count.\n\nArgs:\n    count: {text}"
    return tool(stock, parse_docstring=parse_docstring)


def test_tools_share_a_schema_only_if_it_would_be_the_same(with_memos):
    forms = [
        {},
        {"default": True},
        {"default": [1]},
        {"kind": str},
        {"kind": "float"},
        {"kind": Literal[1, 2]},
        {"text": "The bags."},
        {"parse_docstring": False},
    ]
    expected = [repr(made(**form).args) for form in forms]
    with_memos()
    assert [repr(made(**form).args) for form in forms] == expected
    assert made().args_schema is made().args_schema
