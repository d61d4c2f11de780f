"""Starts kernels and talks to them. Nothing that a kernel sends is trusted to be well formed."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, Self

import psutil

from course_utils.errors import CourseError
from course_utils.grading.run.kernel.messages import Greeting, Reply, Request, Settings, Start

# macOS has fork, but its system libraries do not survive one.
CAN_FORK = sys.platform == "linux"
_MOST_REPLY_BYTES = 4 * 2**20
# What Python needs in order to start. The rest of the instructor's environment stays behind.
_INHERITED = ["HOME", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "USERPROFILE", "APPDATA"]
_ENVIRONMENT = {
    "COURSE_MODEL": "offline",
    "NBGRADER_EXECUTION": "autograde",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTHONHASHSEED": "0",  # Sets keep one order, so that regrading gives the same scores.
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",  # A fork needs a process with one thread.
    "MALLOC_ARENA_MAX": "1",  # Each arena would count 64 MB against the memory limit.
}


# Loading makes little garbage.
_PROGRAM = """\
import gc
gc.disable()
from course_utils.grading.run.kernel import lazy_packages
lazy_packages.install()
from course_utils.grading.run.kernel import server
server.{}()"""


class KernelLost(Exception):
    """The kernel died or was killed, in the statement that starts on this line of the cell."""

    def __init__(self, line: int | None, timed_out: bool) -> None:
        self.line = line
        self.timed_out = timed_out


def _encoded(message: Settings | Start | Request) -> bytes:
    return json.dumps(message).encode() + b"\n"


class Kernel:
    def __init__(self, requests: IO[bytes], replies: IO[bytes], start: Start, alone: bool) -> None:
        self._requests, self._replies, self._alone = requests, replies, alone
        self._send(start)
        greeting: Greeting = json.loads(replies.readline() or "{}")
        if "pid" not in greeting:
            raise CourseError(f"A kernel did not start. {greeting.get('error', '')}".strip())
        self._process = psutil.Process(greeting["pid"])

    def _send(self, message: Start | Request) -> None:
        with suppress(OSError):  # The missing reply shows that the kernel is gone.
            self._requests.write(_encoded(message))
            self._requests.flush()

    def run(self, request: Request, seconds: float) -> Reply:
        """Run a cell, and kill the kernel if that takes too long."""
        timed_out = threading.Event()

        def stop() -> None:
            timed_out.set()
            self.kill()

        timer = threading.Timer(seconds, stop)
        timer.start()
        line = None
        try:
            self._send(request)
            while isinstance(reply := json.loads(self._replies.readline(_MOST_REPLY_BYTES)), int):
                line = reply
        except ValueError:
            raise KernelLost(line, timed_out.is_set()) from None
        finally:
            timer.cancel()
        return reply

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for child in [] if self._alone else self._process.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self._process.kill()


class Launcher:
    """Forks each kernel from one warm server or, where there is no fork, starts each anew.

    The server begins to load as soon as this is entered. Call `prepare` before the first kernel.
    """

    def __init__(self) -> None:
        self._settings: Settings | None = None
        self._running: set[Kernel] = set()
        self._closed = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._scratch = stack.enter_context(tempfile.TemporaryDirectory())
            if CAN_FORK:
                self._forker, theirs = socket.socketpair()
                with theirs:
                    self._server = self._start_server("fork_kernels", theirs, subprocess.DEVNULL)
                stack.enter_context(self._server)
                stack.enter_context(self._forker)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self, settings: Settings) -> None:
        self._settings = settings
        if CAN_FORK:
            with suppress(OSError):  # The missing greeting shows that there is no server.
                self._forker.sendall(_encoded(settings))

    def close(self) -> None:
        self._closed = True
        if CAN_FORK and self._settings is None:
            self._server.kill()  # It may still be loading, for nothing.
        for kernel in list(self._running):
            kernel.kill()
        self._cleanup.close()

    def _start_server(self, main: str, stdin: Any, stdout: int) -> subprocess.Popen[bytes]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        own = {"IPYTHONDIR": self._scratch, "PATH": os.defpath}
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM.format(main)],
            stdin=stdin,
            stdout=stdout,
            cwd=self._scratch,
            env=inherited | _ENVIRONMENT | own,
            start_new_session=True,  # Ctrl-C is for the grader, and is no student's crash.
        )

    @contextmanager
    def kernel(self, start: Start) -> Iterator[Kernel]:
        if self._closed or self._settings is None:
            raise CourseError("Grading was stopped.")
        with suppress(BrokenPipeError), ExitStack() as stack:
            if CAN_FORK:
                requests, replies = map(stack.enter_context, self._fork())
            else:
                server = self._start_server("serve_one_notebook", subprocess.PIPE, subprocess.PIPE)
                stack.enter_context(server)
                assert server.stdin and server.stdout
                requests, replies = server.stdin, server.stdout
                requests.write(_encoded(self._settings))
            kernel = Kernel(requests, replies, start, alone=self._settings["confine"])
            self._running.add(kernel)
            stack.callback(self._running.discard, kernel)
            stack.callback(kernel.kill)
            yield kernel

    def _fork(self) -> tuple[IO[bytes], IO[bytes]]:
        (incoming, requests), (replies, outgoing) = os.pipe(), os.pipe()
        with suppress(OSError):  # The missing greeting shows that nothing was forked.
            socket.send_fds(self._forker, [b"."], [incoming, outgoing])
        os.close(incoming)
        os.close(outgoing)
        return os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
