"""Runs `langgraph dev` for a lesson, from the optional extra `server`."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from course_utils.errors import CourseError

_LAUNCHER = Path(__file__).with_name("project_template") / "serve.py"
_SECONDS_TO_START = 110


def server_is_installed() -> bool:
    return find_spec("langgraph_api_core_bin") is not None


@contextmanager
def dev_server(files: Mapping[str, str]) -> Iterator[str]:
    """Serve these files from a temporary folder, on a free loopback port. Gives the URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-X", "utf8", "-P", str(_LAUNCHER), "--no-reload", f"--port={port}"]
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        log = Path(folder, "server.log")
        with log.open("wb") as output:
            server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _answers(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    said = log.read_text(encoding="utf-8", errors="replace")[-3000:]
                    raise CourseError(f"The server did not start. Its log ends:\n{said}")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()
            server.wait()


def _answers(url: str) -> bool:
    try:
        return httpx2.get(f"{url}/ok", trust_env=False).is_success
    except httpx2.TransportError:
        return False
