"""What the tests that run a lesson on a database server share."""

import socket
import subprocess
import time
from contextlib import contextmanager

import nbformat

from course_utils.authoring.execute import execute, strict_environment
from tests.lessons import lesson_path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, log, ready, **options):
    """Run a server, from when its log says `ready` until the block ends."""
    with log.open("wb") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + 60
        while ready not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield
    finally:
        server.terminate()
        server.wait()


def _printed(notebook):
    texts = (
        output.get("text") or output["data"]["text/plain"]
        for cell in notebook.cells
        for output in cell.get("outputs", [])
    )
    return [line for text in texts for line in text.splitlines()]


def changed_lines(number, **settings):
    """Run a solved lesson. Returns (stored, printed) for each line of output that differs."""
    path = lesson_path(number)
    stored = _printed(nbformat.read(path, as_version=4))
    printed = _printed(execute(path, strict_environment() | settings))
    return [pair for pair in zip(stored, printed, strict=True) if pair[0] != pair[1]]
