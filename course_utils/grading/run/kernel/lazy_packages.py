"""Loads only what is used of a package that imports all its modules, just to offer their names."""

import ast
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, resolve_name
from types import ModuleType
from typing import Any

from course_utils.lazy import lazy_names, skip_slow_grammar

_PACKAGES = """
    langchain_openai langgraph_sdk langsmith.types
    openai.types openai.types.chat openai.types.responses openai.types.shared
""".split()  # noqa: SIM905


def install() -> None:
    """Call it before the libraries are imported."""
    sys.meta_path.insert(0, _Finder())
    skip_slow_grammar()


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _PACKAGES else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        """Runs all but the imports from inside the package whose names it does not use itself."""
        lines = ast.parse(self.get_data(self.path)).body
        code = (it for it in lines if not isinstance(it, ast.ImportFrom))
        used = {it.id for line in code for it in ast.walk(line) if isinstance(it, ast.Name)}
        homes: dict[str, str] = {}
        kept = []
        for line in lines:
            offered = self._offered_by(line)
            if offered and used.isdisjoint(offered):
                homes |= offered
            else:
                kept.append(line)
        offer, listed = lazy_names(self.name, homes)

        def find(name: str) -> Any:
            is_module = name not in homes and find_spec(f"{self.name}.{name}")
            return import_module(f"{self.name}.{name}") if is_module else offer(name)

        vars(module).update(
            __getattr__=find, __all__=listed(), __dir__=lambda: {*vars(module), *homes}
        )
        exec(compile(ast.Module(kept, []), self.path, "exec"), vars(module))

    def _offered_by(self, line: ast.stmt) -> dict[str, str]:
        if isinstance(line, ast.ImportFrom) and line.module:
            source = resolve_name("." * line.level + line.module, self.name)
            is_plain = all(it.asname in (None, it.name) and it.name != "*" for it in line.names)
            if is_plain and (home := source.removeprefix(f"{self.name}.")) != source:
                return {it.name: home for it in line.names}
        return {}
