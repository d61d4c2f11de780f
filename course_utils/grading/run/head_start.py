"""Starts the server of kernels before the grader is imported, so that both load at once."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec
from threading import RLock

from tqdm import tqdm

from course_utils.grading.run.kernel.launcher import Launcher
from course_utils.lazy import skip_slow_grammar


@contextmanager
def head_start() -> Iterator[Launcher]:
    with Launcher() as launcher:
        skip_slow_grammar()
        gc.disable()  # Loading makes little garbage.
        # nbgrader's own __init__ would load its web server and every one of its commands.
        if "nbgrader" not in sys.modules and (spec := find_spec("nbgrader")):
            sys.modules["nbgrader"] = module_from_spec(spec)
            vars(sys.modules["nbgrader"])["__version__"] = version("nbgrader")
        import_module("course_utils.grading.run.classroom")
        tqdm.set_lock(RLock())  # Its own lock is for processes, and starts one.
        gc.freeze()
        gc.enable()
        yield launcher
