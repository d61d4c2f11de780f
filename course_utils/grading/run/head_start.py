"""Starts what takes longest to load, before the grader itself is imported."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from course_utils.grading.run.kernel.launcher import Launcher


@contextmanager
def head_start() -> Iterator[Launcher | None]:
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    yield None
