"""A clean environment, and a watch on the hosts that its programs try to reach."""

import subprocess
import sys

# uvloop would make its connections where no audit hook sees them, so asyncio's loop stands in.
_WATCH = """
import asyncio, sys, types

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    host = "127.0.0.1" if host in (None, "localhost", "::1") else host
    with open({log!r}, "a") as log:
        print(host, file=log)
    if host != "127.0.0.1":
        raise ConnectionRefusedError(host)

sys.addaudithook(watch)
sys.modules["uvloop"] = types.ModuleType("uvloop")
sys.modules["uvloop"].new_event_loop = asyncio.SelectorEventLoop
"""


def watched(folder):
    """Returns the variables that turn the watch on, and a function that gives the hosts."""
    log = folder / "hosts"
    log.touch()
    (folder / "watch").mkdir()
    (folder / "watch" / "sitecustomize.py").write_text(_WATCH.format(log=str(log)))
    # A key that was left in the shell must not turn anything on.
    variables = {"PYTHONPATH": str(folder / "watch"), "LANGSMITH_API_KEY": "not-a-real-key"}
    return variables | {"no_proxy": "*", "NO_PROXY": "*"}, lambda: set(log.read_text().split())


def install(folder, requirement):
    """A new environment that holds only this. Returns its Python."""
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "-q", "-p", folder, "-e", requirement], check=True)
    return folder / "bin" / "python"
