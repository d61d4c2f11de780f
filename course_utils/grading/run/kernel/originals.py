"""Remembers the checking code as it was before a student's code ran, and puts it back."""

import builtins
import sys
from typing import Any

from course_utils.checking import Exercise

_ABSENT = object()


def _is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, property | Exercise)


class Originals:
    def __init__(self) -> None:
        self._modules = {n: m for n, m in sys.modules.items() if n.split(".")[0] == "course_utils"}
        members = [value for module in self._modules.values() for value in vars(module).values()]
        exercises = [it for it in members if type(it) is Exercise]
        classes = {
            it
            for it in members
            if type(it) is type and it.__module__.startswith("course_utils.checking")
        }
        owners = [builtins, *self._modules.values(), *classes, *exercises]
        self._attributes = [(owner, dict(vars(owner))) for owner in owners]
        self._criteria = [(it, list(it.criteria)) for it in exercises]

    def restore(self) -> list[str]:
        """Returns the names of the code that had been replaced."""
        replaced = []
        sys.modules.update(self._modules)
        for owner, attributes in self._attributes:
            now = dict(vars(owner))
            for name in now.keys() | attributes.keys():
                old, new = attributes.get(name, _ABSENT), now.get(name, _ABSENT)
                if old is new or (old is _ABSENT and (owner is builtins or not _is_code(new))):
                    continue
                if old is _ABSENT:
                    delattr(owner, name)
                else:
                    setattr(owner, name, old)
                if _is_code(old) or _is_code(new):
                    replaced.append(name)
        for exercise, criteria in self._criteria:
            if exercise.criteria != criteria:
                exercise.criteria[:] = criteria
                replaced.append(exercise.id)
        return sorted(replaced)
