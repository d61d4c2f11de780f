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
from pathlib import Path
from typing import IO, Any, Self

import psutil

from course_utils.errors import CourseError

# macOS has fork, but its system libraries do not survive one.
CAN_FORK = sys.platform == "linux"
_MOST_REPLY_BYTES = 2**20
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


class KernelLost(Exception):
    """The kernel died or was killed, in the cell's statement with this number."""

    def __init__(self, statement: int | None, timed_out: bool) -> None:
        self.statement = statement
        self.timed_out = timed_out


class Kernel:
    def __init__(self, requests: IO[bytes], replies: IO[bytes], folder: Path, alone: bool) -> None:
        self._requests, self._replies, self._alone = requests, replies, alone
        self._send(str(folder))
        greeting = json.loads(replies.readline() or "{}")
        if "pid" not in greeting:
            raise CourseError(f"A kernel did not start. {greeting.get('error', '')}".strip())
        self._process = psutil.Process(greeting["pid"])

    def _send(self, request: Any) -> None:
        with suppress(OSError):  # The missing reply shows that the kernel is gone.
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()

    def run(self, seconds: float, **request: Any) -> dict[str, Any]:
        """Have the kernel call `Shell.run(**request)`, and kill it if that takes too long."""
        timed_out = threading.Event()

        def stop() -> None:
            timed_out.set()
            self.kill()

        timer = threading.Timer(seconds, stop)
        timer.start()
        statement = None
        try:
            self._send(request)
            while isinstance(reply := json.loads(self._replies.readline(_MOST_REPLY_BYTES)), int):
                statement = reply
        except ValueError:
            raise KernelLost(statement, timed_out.is_set()) from None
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
    """Forks each kernel from one warm process or, where there is no fork, starts each anew."""

    def __init__(self, seed: str, **settings: Any) -> None:
        """`settings` are the ones that `server.main` reads."""
        self._settings = {**settings, "fork": CAN_FORK}
        self._seed = seed
        self._running: set[Kernel] = set()
        self._closed = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._scratch = stack.enter_context(tempfile.TemporaryDirectory())
            if CAN_FORK:
                self._forker, theirs = socket.socketpair()
                with theirs:
                    stack.enter_context(self._start_server(theirs, subprocess.DEVNULL))
                stack.enter_context(self._forker)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        for kernel in list(self._running):
            kernel.kill()
        self._cleanup.close()

    def _start_server(self, stdin: Any, stdout: int) -> subprocess.Popen[bytes]:
        program = "from course_utils.grading.run.kernel.server import main; main()"
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        own = {"LGCOURSE_SEED": self._seed, "IPYTHONDIR": self._scratch, "PATH": os.defpath}
        return subprocess.Popen(
            [sys.executable, "-P", "-c", program, json.dumps(self._settings)],
            stdin=stdin,
            stdout=stdout,
            cwd=self._scratch,
            env=inherited | _ENVIRONMENT | own,
            start_new_session=True,  # Ctrl-C is for the grader, and is no student's crash.
        )

    @contextmanager
    def kernel(self, folder: Path) -> Iterator[Kernel]:
        """A new kernel that works in `folder`."""
        if self._closed:
            raise CourseError("Grading was stopped.")
        with suppress(BrokenPipeError), ExitStack() as stack:
            if CAN_FORK:
                requests, replies = map(stack.enter_context, self._fork())
            else:
                server = stack.enter_context(self._start_server(subprocess.PIPE, subprocess.PIPE))
                assert server.stdin and server.stdout
                requests, replies = server.stdin, server.stdout
            kernel = Kernel(requests, replies, folder, alone=self._settings["confine"])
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
