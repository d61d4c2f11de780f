"""Puts off imports that are slow, or leaves them out."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_names(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` maps each name to its inner module."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find, lambda: sorted(homes)


def skip_slow_grammar() -> None:
    """jsonschema spends a second on loading it, for a format that nothing here asks for."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
