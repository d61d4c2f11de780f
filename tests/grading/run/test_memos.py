import inspect
import operator
from functools import wraps
from types import MethodType, SimpleNamespace
from typing import Literal

import pytest
from langchain_core.tools import base, structured, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel import _utils

from course_utils.grading.run.kernel import memos


@pytest.fixture
def with_memos(monkeypatch):
    def install():
        for module, name in [
            (structured, "create_schema_from_function"),
            (base, "_create_subset_model"),
            (inspect, "_signature_from_callable"),
            (_utils, "dis"),
        ]:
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

    def schemas():
        tools = [made(**form) for form in forms]
        tools += [made().model_copy(update={key: "other"}) for key in ("name", "description")]
        return [repr([it.args, convert_to_openai_tool(it)]) for it in tools]

    expected = schemas()
    with_memos()
    assert schemas() == expected
    assert made().tool_call_schema is made().tool_call_schema


def test_a_signature_is_read_again_when_any_part_of_it_changes(with_memos):
    def own(count=1, *, size=1):
        return count

    with_memos()
    for function in (operator.add, convert_to_openai_tool, own):
        assert inspect.signature(function) is inspect.signature(function)
    wrapper, method = wraps(own)(lambda: None), MethodType(own, "self")
    for part, value, rest in [
        ("__defaults__", (True,), "*, size=1"),
        ("__kwdefaults__", {"size": True}, "*, size=True"),
        ("__annotations__", {"size": int}, "*, size: int = True"),
        ("__code__", (lambda count, *, tins: None).__code__, "*, tins"),
    ]:
        setattr(own, part, value)
        for function in (own, wrapper):
            assert str(inspect.signature(function)) == f"(count=True, {rest})"
        assert str(inspect.signature(method)) == f"({rest})"
    own.__signature__ = inspect.Signature()
    assert str(inspect.signature(own)) == "()"


def test_a_subgraph_that_a_node_calls_is_still_found(with_memos):
    def graph_of(node):
        return StateGraph(MessagesState).add_node("node", node).add_edge(START, "node").compile()

    with_memos()
    team = SimpleNamespace(inner=graph_of(lambda state: {}))
    outer = graph_of(lambda state: team.inner.invoke(state))
    assert list(outer.get_subgraphs()) == [("node", team.inner)]
