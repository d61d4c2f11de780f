"""Remembers what the libraries work out anew each time that a check builds an answer again.

Each result depends only on its key, so no answer behaves differently.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import chain
from types import BuiltinFunctionType, FunctionType, MethodType, SimpleNamespace
from typing import Any

from langchain_core.tools import base, structured
from langgraph.pregel import _utils

from course_utils.notebook.bytecode import steps_of

_OWN_SIGNATURE = {"__wrapped__", "__signature__", "__text_signature__", "__partialmethod__"}


def install() -> None:
    vars(structured)["create_schema_from_function"] = _once_for_each_definition(
        vars(structured)["create_schema_from_function"]
    )
    vars(base)["_create_subset_model"] = _once_for_each_subset(vars(base)["_create_subset_model"])
    vars(inspect)["_signature_from_callable"] = _once_for_each_signature(
        vars(inspect)["_signature_from_callable"]
    )
    # Compiling a graph reads each node's bytecode, to find subgraphs.
    vars(_utils)["dis"] = SimpleNamespace(get_instructions=cache(steps_of))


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


def _once_for_each_signature(read_signature: Callable[..., Any]) -> Callable[..., Any]:
    signatures: dict[object, Any] = {}

    def signature_of(function: Any, **options: Any) -> Any:
        if options.get("eval_str") or not (parts := _parts_of(function)):
            return read_signature(function, **options)
        if (key := (*map(id, parts), *map(id, options.values()), *options)) not in signatures:
            # They are kept, so that nothing else gets their ids.
            signatures[key] = read_signature(function, **options), parts, options
        return signatures[key][0]

    return signature_of


def _parts_of(function: Any) -> list[Any]:
    """All that its signature comes from, if that is known."""
    if type(function) is MethodType and (parts := _parts_of(function.__func__)):
        return [MethodType, *parts]
    if type(function) is FunctionType and _OWN_SIGNATURE.isdisjoint(vars(function)):
        with suppress(Exception):  # An annotation may name what does not exist yet.
            defaults = chain.from_iterable((function.__kwdefaults__ or {}).items())
            notes = chain.from_iterable(function.__annotations__.items())
            return [function.__code__, function.__defaults__, *defaults, None, *notes]
    if type(function) is BuiltinFunctionType and inspect.ismodule(function.__self__):
        return [function]
    return [function] if type(function) is type and function.__module__ == "builtins" else []
