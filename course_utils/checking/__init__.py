"""Describing an exercise, and judging an answer to it."""

from course_utils.checking.describe import describe, outline
from course_utils.checking.exercise import Answer, Case, Exercise
from course_utils.checking.expectations import expect, expect_graph, expect_type
from course_utils.checking.result import CheckResult
from course_utils.checking.runner import run_check
from course_utils.checking.wrong import Wrong

__all__ = [
    "Answer",
    "Case",
    "CheckResult",
    "Exercise",
    "Wrong",
    "describe",
    "expect",
    "expect_graph",
    "expect_type",
    "outline",
    "run_check",
]
