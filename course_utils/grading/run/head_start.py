"""Starts the server of kernels before the grader is imported, so that both load at once."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from course_utils.grading.run.kernel.launcher import Launcher


@contextmanager
def head_start() -> Iterator[Launcher]:
    with Launcher() as launcher:
        # jsonschema would spend a second on this grammar, which no notebook's schema uses.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        gc.disable()  # Loading makes little garbage.
        import_module("course_utils.grading.run.classroom")
        gc.freeze()
        gc.enable()
        yield launcher
