"""The catalogue of answers in tests/answers/: right ones, wrong ones, and harmless mutants."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


@dataclass
class Entry:
    exercise: str
    answer: Any
    diagnosis: str | None  # Words from the sentence that a wrong answer must get.
    name: str


_entries = []
_harmless = {}


def wrong(exercise, diagnosis, name=None):
    def register(answer):
        _entries.append(Entry(exercise, answer, diagnosis, name or answer.__name__))
        return answer

    return register


def right(exercise, name=None):
    return wrong(exercise, None, name)


def harmless(exercise, mutant, why):
    """A mutant of the reference answer that still meets the statement."""
    _harmless.setdefault(exercise, {})[mutant] = why


@cache
def _load(module):
    import_module(f"tests.answers.{module}")


def entries(exercise):
    from course_utils.exercises import modules_by_id

    module = modules_by_id()[exercise].rpartition(".")[2]
    if (Path(__file__).parent / "answers" / f"{module}.py").exists():
        _load(module)
    return [entry for entry in _entries if entry.exercise == exercise]


def harmless_mutants(exercise):
    entries(exercise)
    return _harmless.get(exercise, {})
