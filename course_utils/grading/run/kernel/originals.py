"""Remembers the code that checks run, as it was before a student's code ran, and puts it back.

That is this package, and each class and standard module that the checking code names.
"""

import builtins
import sys
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter, is_
from types import FunctionType, ModuleType
from typing import Any

from course_utils.checking import Exercise

_ABSENT = object()
_IMMUTABLE = 1 << 8  # a flag of classes such as `dict`
_CHECKING = ("course_utils.checking", "course_utils.exercises")
_PARTS = ("__code__", "__defaults__", "__kwdefaults__")
_parts_of = attrgetter(*_PARTS)
# Programs replace the hooks in the first two as a matter of course. The rest are large, and judge
# nothing.
_LEFT_OUT = {"sys", "warnings", "ast", "typing"}


def _is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, property | classmethod | ModuleType | Exercise)


def _home(owner: Any) -> str:
    return owner.__name__ if isinstance(owner, ModuleType) else str(owner.__module__)


def _is_ours(owner: Any) -> bool:
    return _home(owner).startswith("course_utils")


def _owners(ours: list[ModuleType]) -> Iterator[Any]:
    """The objects whose attributes are remembered."""
    checking = [it for it in ours if it.__name__.startswith(_CHECKING)]
    named = [value for module in checking for value in vars(module).values()]
    homes = {_home(it) for it in named if isinstance(it, ModuleType | FunctionType)}
    standard = (homes & sys.stdlib_module_names) - _LEFT_OUT
    modules = [builtins, *ours, *map(sys.modules.__getitem__, standard)]
    named_ids = set(map(id, named))
    yield from modules
    for value in (value for module in modules for value in vars(module).values()):
        if issubclass(type(value), type):  # `isinstance` would make a lazy value load itself.
            if id(value) in named_ids or _home(value) in standard:
                yield from (it for it in value.__mro__ if not it.__flags__ & _IMMUTABLE)
        elif type(value) is Exercise:
            yield from [value, *value.criteria]


class Originals:
    def __init__(self) -> None:
        self._modules = {n: m for n, m in sys.modules.items() if n.split(".")[0] == "course_utils"}
        owners = {id(it): it for it in _owners(list(self._modules.values()))}.values()
        self._attributes = [(owner, dict(vars(owner))) for owner in owners]
        members = (it for _, attributes in self._attributes for it in attributes.values())
        bare = (it.fget if type(it) is property else it for it in members)
        self._functions = list({it for it in bare if type(it) is FunctionType})
        self._parts = list(map(_parts_of, self._functions))
        exercises = [it for it in owners if type(it) is Exercise]
        self._lists = [
            (exercise.id, items, list(items))
            for exercise in exercises
            for items in [exercise.criteria, *(it.examples for it in exercise.criteria)]
            if isinstance(items, list)
        ]

    def restore(self) -> list[str]:
        """Returns the full names of the code that had been replaced."""
        sys.modules.update(self._modules)
        replaced = [*self._restore_functions()]
        for owner, attributes in self._attributes:
            now = vars(owner)
            if len(now) != len(attributes) or not all(
                map(is_, now.values(), attributes.values(), strict=True)
            ):
                replaced += _restore_attributes(owner, attributes)
        for exercise, items, original in self._lists:
            if len(items) != len(original) or not all(map(is_, items, original, strict=True)):
                items[:] = original
                replaced.append(f"course_utils.exercises.{exercise}")
        return sorted(set(replaced))

    def _restore_functions(self) -> Iterator[str]:
        now = chain.from_iterable(map(_parts_of, self._functions))
        if all(map(is_, now, chain.from_iterable(self._parts), strict=True)):
            return
        for function, parts in zip(self._functions, self._parts, strict=True):
            for name, part in zip(_PARTS, parts, strict=True):
                if getattr(function, name) is not part:
                    setattr(function, name, part)
                    yield f"{function.__module__}.{function.__qualname__}"


def _restore_attributes(owner: Any, attributes: dict[str, Any]) -> Iterator[str]:
    """A library keeps its data, and what was added to its modules."""
    now = dict(vars(owner))
    for name in now.keys() | attributes.keys():
        old, new = attributes.get(name, _ABSENT), now.get(name, _ABSENT)
        if old is new:
            continue
        if old is not _ABSENT:
            is_replaced_code = _is_code(old)
        elif isinstance(owner, ModuleType):  # Importing a module adds it to its package.
            is_replaced_code = _is_ours(owner) and callable(new)
        else:
            is_replaced_code = _is_code(new)
        if is_replaced_code or (old is not _ABSENT and _is_ours(owner)):
            # Past the class's own __setattr__, which may be frozen or replaced.
            base: Any = type if isinstance(owner, type) else object
            if old is _ABSENT:
                base.__delattr__(owner, name)
            else:
                base.__setattr__(owner, name, old)
        if is_replaced_code:
            inside = f".{owner.__name__}" if isinstance(owner, type) else ""
            yield f"{_home(owner)}{inside}.{name}"
