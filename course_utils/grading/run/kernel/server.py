"""The server's main program. Where there is no fork, it becomes a kernel itself.

It is handed only the kernels' pipes, so no student's work is ever in its memory for a later kernel
to find.
"""

import asyncio
import gc
import json
import os
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn

import psutil

from course_utils.grading.run.kernel import confinement, memos, warm
from course_utils.grading.run.kernel.judge import Judge
from course_utils.grading.run.kernel.messages import Greeting, Reply, Settings, Start
from course_utils.grading.run.kernel.shell import Shell


def serve_one_notebook() -> NoReturn:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _silence(0, 1)
    memos.install()
    _Server(Shell(), json.loads(requests.readline())).become_kernel(requests, replies)


def fork_kernels() -> NoReturn:
    grader = socket.socket(fileno=os.dup(0))
    _silence(0)
    shell = Shell()
    memos.install()
    warm.rehearse()  # Meanwhile the grader is loading too, and finding the settings.
    with grader.makefile("rb", buffering=0) as lines:  # A buffer would swallow the first pipes.
        server = _Server(shell, json.loads(lines.readline() or sys.exit()))
    # A collection in a kernel would otherwise touch, and so copy, every page that it shares.
    gc.freeze()
    while pipes := socket.recv_fds(grader, 1, 2)[1]:
        if os.fork() == 0:
            grader.close()
            server.become_kernel(os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb"))
        for pipe in pipes:
            os.close(pipe)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    for kernel in psutil.Process().children():
        kernel.kill()
        kernel.wait()
    os._exit(0)


def _silence(*descriptors: int) -> None:
    with open(os.devnull, "r+b") as nothing:
        for descriptor in descriptors:
            os.dup2(nothing.fileno(), descriptor)


class _Server:
    def __init__(self, shell: Shell, settings: Settings) -> None:
        self._shell, self._settings = shell, settings
        warm.load(settings["imports"], settings["exercises"], settings["seed"])
        if settings["confine"]:
            confinement.obstacle()  # Loads the libraries.
            self._readable = confinement.readable_paths(list(map(Path, settings["secrets"])))
        shell.begin(Judge(settings["seed"]))

    def become_kernel(self, requests: IO[bytes], replies: IO[bytes]) -> NoReturn:
        def send(message: Greeting | int | Reply) -> None:
            replies.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")
            replies.flush()

        async def run_cells() -> None:
            for request in requests:
                send(await self._shell.run(json.loads(request), announce=send))

        with suppress(BaseException):
            try:
                self._move_in(json.loads(requests.readline()))
            except Exception as error:
                send(Greeting(error=repr(error)))
                raise
            send(Greeting(pid=os.getpid()))
            gc.set_threshold(100_000)  # A kernel is short-lived, so it need not collect often.
            gc.enable()
            asyncio.new_event_loop().run_until_complete(run_cells())
        os._exit(0)

    def _move_in(self, start: Start) -> None:
        _silence(2)
        os.chdir(start["working_folder"])
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = start["folder"]
        # Last, so that a stray openai.py hides nothing.
        sys.path.append(start["working_folder"])
        if self._settings["confine"]:
            confinement.confine(Path(start["folder"]), self._readable, self._settings["megabytes"])
