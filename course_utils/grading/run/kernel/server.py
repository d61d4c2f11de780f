"""A kernel's main program. It reads a request a line and writes replies, both as JSON.

The process that forks kernels is handed only their pipes, so no student's work is ever in its
memory for a later kernel to find.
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
from typing import Any, NoReturn

import psutil

from course_utils.grading.run.kernel import confinement, warm
from course_utils.grading.run.kernel.shell import Shell


def main() -> None:
    settings = json.loads(sys.argv[1])
    incoming, outgoing = os.dup(0), os.dup(1)
    _silence(0, 1)
    shell = Shell()
    warm.load(settings["imports"], settings["exercises"])
    if settings["confine"]:
        confinement.obstacle()  # Loads the libraries.
        settings["readable"] = confinement.readable_paths(list(map(Path, settings["secrets"])))
    if not settings["fork"]:
        shell.begin()
        _serve(shell, settings, incoming, outgoing)
    warm.rehearse()
    shell.begin()
    # A collection in a kernel would otherwise touch, and so copy, every page that it shares.
    gc.freeze()
    with socket.socket(fileno=incoming) as grader:
        while pipes := socket.recv_fds(grader, 1, 2)[1]:
            if os.fork() == 0:
                grader.close()
                os.close(outgoing)
                _serve(shell, settings, *pipes)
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


def _serve(shell: Shell, settings: dict[str, Any], incoming: int, outgoing: int) -> NoReturn:
    requests, replies = os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb")

    def send(reply: Any) -> None:
        replies.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
        replies.flush()

    async def run_cells() -> None:
        for request in requests:
            send(await shell.run(**json.loads(request), announce=send))

    with suppress(BaseException):
        try:
            _move_into(Path(json.loads(requests.readline())), settings)
        except Exception as error:
            send({"error": repr(error)})
            raise
        send({"pid": os.getpid()})
        asyncio.new_event_loop().run_until_complete(run_cells())
    os._exit(0)


def _move_into(folder: Path, settings: dict[str, Any]) -> None:
    _silence(2)
    os.chdir(folder)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    # Last, so that a stray openai.py hides nothing.
    sys.path.append(str(folder))
    if settings["confine"]:
        confinement.confine(folder, settings["readable"], settings["megabytes"])
