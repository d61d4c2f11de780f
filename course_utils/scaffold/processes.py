"""Runs a notebook's function in a process of its own, for a lesson to kill."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle

from course_utils.errors import CourseError

_RUN_STDIN = "import pickle, sys; pickle.load(sys.stdin.buffer)()"


@contextmanager
def new_process(
    function: Callable[..., Any], *args: Any, until: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Call `function(*args)` in a new Python process, and show its output up to the line `until`.

    The block starts once that line has been printed. The process does not outlive the block.
    """
    # Plain pickle sends a function by its name, and no other process can import a notebook.
    work = cloudpickle.dumps(partial(function, *args))
    command = [sys.executable, "-P", "-u", "-X", "utf8", "-c", _RUN_STDIN]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:
        assert process.stdin and process.stdout
        try:
            with process.stdin:
                process.stdin.write(work)
            for output in process.stdout:
                line = output.decode(errors="replace").rstrip()
                print("[other process]", line)
                if line == until:
                    break
            else:
                raise CourseError(f"The other process ended without printing {until!r}.")
            yield process
        finally:
            process.kill()
