"""Remembers what the libraries work out anew each time that a check builds an answer again.

Each result depends only on its key, so no answer behaves differently.
"""

import dis
import inspect
from collections.abc import Callable
from functools import cache
from types import BuiltinFunctionType, FunctionType, SimpleNamespace
from typing import Any

from langchain_core.tools import base, structured
from langgraph.pregel import _utils

from course_utils.checking.reach import is_learners


def install() -> None:
    vars(structured)["create_schema_from_function"] = _once_for_each_definition(
        vars(structured)["create_schema_from_function"]
    )
    vars(base)["_create_subset_model"] = _once_for_each_subset(vars(base)["_create_subset_model"])
    vars(inspect)["_signature_from_callable"] = _once_for_each_library_function(
        vars(inspect)["_signature_from_callable"]
    )
    # Compiling a graph reads each node's bytecode, to find subgraphs.
    instructions = cache(lambda code: list(dis.get_instructions(code)))
    vars(_utils)["dis"] = SimpleNamespace(get_instructions=instructions)


def _once_for_each_definition(create_schema: Callable[..., Any]) -> Callable[..., Any]:
    schemas: dict[object, Any] = {}

    def schema_of(name: str, function: Callable[..., Any], **options: Any) -> Any:
        try:
            signature = inspect.signature(function, eval_str=True)
            # The text tells apart what is equal but not the same, such as defaults of 1 and True.
            text = repr([name, signature, function.__qualname__, function.__doc__, options])
            known = schemas.get(key := (signature, text))
        except Exception:  # Such as a list for a default. The library has its own errors to give.
            return create_schema(name, function, **options)
        return known or schemas.setdefault(key, create_schema(name, function, **options))

    return schema_of


def _once_for_each_subset(create_subset: Callable[..., Any]) -> Callable[..., Any]:
    """The schema that a model is shown: a tool's own, without the injected arguments."""
    subsets: dict[object, Any] = {}

    def subset_of(name: str, schema: type, fields: list[str], **texts: Any) -> Any:
        if (key := (name, schema, repr([fields, texts]))) not in subsets:
            subsets[key] = create_subset(name, schema, fields, **texts)
        return subsets[key]

    return subset_of


def _once_for_each_library_function(read_signature: Callable[..., Any]) -> Callable[..., Any]:
    remembered = cache(read_signature)

    def signature_of(function: Any, **options: Any) -> Any:
        has_names = options.get("globals") is not None or options.get("locals") is not None
        is_known = not has_names and _is_fixed(function)
        return (remembered if is_known else read_signature)(function, **options)

    return signature_of


def _is_fixed(function: Any) -> bool:
    """Whether it is a library's, and wraps nothing of a student's."""
    if type(function) is FunctionType:
        is_plain = not (vars(function) or function.__closure__)
        return is_plain and not is_learners(function.__code__.co_filename)
    if type(function) is BuiltinFunctionType:
        return inspect.ismodule(function.__self__)
    return type(function) is type and function.__module__ == "builtins"
