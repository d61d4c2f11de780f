"""The catalogue of answers in tests/answers/: right ones, wrong ones, and harmless mutants."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass
class Entry:
    exercise: str
    answer: Any
    diagnosis: str | None  # Words from the sentence that a wrong answer must get.
    name: str


_entries = {}
_harmless = {}


def wrong(exercise, diagnosis, name=None):
    def register(answer):
        # A check that stands in for a restart defines the answer a second time.
        entry = Entry(exercise, answer, diagnosis, name or answer.__name__)
        _entries.setdefault((exercise, entry.name), entry)
        return answer

    return register


def right(exercise, name=None):
    return wrong(exercise, None, name)


def harmless(exercise, mutant, why):
    """A mutant of the reference answer that still meets the statement."""
    _harmless.setdefault(exercise, {})[mutant] = why


def entries(exercise):
    from course_utils.exercises import modules_by_id

    import_module(modules_by_id()[exercise].replace("course_utils.exercises", "tests.answers"))
    return [entry for entry in _entries.values() if entry.exercise == exercise]


def harmless_mutants(exercise):
    entries(exercise)
    return _harmless.get(exercise, {})
