"""The context of a run, for lessons that define a `Customer`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from course_utils.checking.exercise import Answer
from course_utils.checking.reach import functions_reached


@dataclass
class Customer:
    user_id: str


def customer(answer: Answer, user_id: str) -> Any:
    """Of the notebook's own class, since an answer may test for that."""
    for function in functions_reached(answer):
        with suppress(KeyError, TypeError):
            return function.__globals__["Customer"](user_id=user_id)
    return Customer(user_id)
