"""A real JupyterHub on loopback, set up as docs/instructor.md says, with accounts of its own."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from course_utils.paths import COURSE

PATIENCE = 180
_FOR_THE_TEST = """
c.JupyterHub.port = {port}
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{hub_port}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{proxy_port}"
c.JupyterHub.services = [{{"name": "test", "api_token": "{token}"}}]
c.JupyterHub.load_roles = [
    {{"name": "test", "services": ["test"], "scopes": ["admin:servers", "tokens", "read:users"]}}
]
c.Spawner.http_timeout = c.Spawner.start_timeout = {patience}
c.Spawner.args = [
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
"""
# Only root can write the bytecode that every account's programs then share.
_IMPORTS = (
    "import course_utils.grading.run.classroom, nbgrader.apps, jupyterlab.labapp, "
    "jupyterhub.singleuser, langgraph.graph, langchain_openai, ipykernel.kernelapp"
)


def _run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def _free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [it.getsockname()[1] for it in sockets]


class Account:
    def __init__(self, hub, role):
        self.hub, self.name = hub, f"{role}-{secrets.token_hex(3)}"
        self.home, self.password = hub.folder / "home" / self.name, secrets.token_hex()

    def run(self, program, *words, cwd="."):
        programs = self.hub.folder / "opt/lgcourse/bin"
        environment = {"HOME": str(self.home), "PATH": f"{programs}:/usr/bin:/bin"}
        environment |= {"USER": self.name, "LANG": "C.UTF-8"}
        who = {"user": self.name, "group": self.name, "extra_groups": []}
        return _run(program, *words, cwd=self.home / cwd, env=environment, **who)

    def write(self, path, text):
        self.run("mkdir", "-p", Path(path).parent)
        (self.home / path).write_text(text, encoding="utf-8")
        shutil.chown(self.home / path, self.name, self.name)

    def start_server(self):
        self.hub.api("POST", f"users/{self.name}/server")
        self.hub.wait_for(lambda: self.hub.api("GET", f"users/{self.name}")["server"])
        self.token = self.hub.api("POST", f"users/{self.name}/tokens")["token"]

    def request(self, method, path, of=None, **options):
        """What this person's browser would send to their own server, or to another's."""
        return self.hub.request(method, f"user/{(of or self).name}/{path}", self.token, **options)


class Hub:
    def __init__(self, folder):
        self.folder, self.token = folder, secrets.token_hex()
        self.teacher, self.ana, self.bo = (Account(self, it) for it in ("teacher", "ana", "bo"))
        self.exchange = folder / "srv/exchange"
        self.port, self._hub_port, self._proxy_port = _free_ports(3)
        self.url = f"http://127.0.0.1:{self.port}"

    def request(self, method, path, token, **options):
        options |= {"headers": {"Authorization": f"token {token}"}, "timeout": PATIENCE}
        return httpx2.request(method, f"{self.url}/{path}", trust_env=False, **options)

    def api(self, method, path):
        response = self.request(method, f"hub/api/{path}", self.token).raise_for_status()
        return response.json() if response.content else None

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(httpx2.HTTPError):
                if condition():
                    return
            time.sleep(0.2)
        pytest.fail((self.folder / "hub/log").read_text()[-5000:])

    def file_from_guide(self, name):
        """Its path and text, with this hub's folders and accounts."""
        guide = (COURSE / "docs/instructor.md").read_text(encoding="utf-8")
        text = re.search(rf"(?s)```python\n# (\S+/{name}\n.*?)```", guide)[1]
        text = re.sub(r"/(opt|srv|home)/", rf"{self.folder}/\1/", text)
        text = re.sub(r"\b(teacher|ana|bo)\b", lambda it: getattr(self, it[1]).name, text)
        path, text = text.split("\n", 1)
        return Path(path), text

    def install(self, repository):
        environment, uv = self.folder / "opt/lgcourse", [sys.executable, "-m", "uv"]
        _run("micromamba", "create", "-qy", "-p", environment, "-c", "conda-forge", "python=3.14")
        _run(*uv, "pip", "install", "-q", "--python", environment, repository, "jupyterhub")
        _run(environment / "bin/python", "-c", _IMPORTS, env={}, cwd=self.folder)
        _run("install", "-d", "-m", "1777", self.exchange)
        _run("install", "-d", "-o", self.teacher.name, self.exchange / "langgraph")
        path, text = self.file_from_guide("jupyter_config.py")
        path.write_text(text)

    def start(self):
        path, text = self.file_from_guide("jupyterhub_config.py")
        ports = {"port": self.port, "hub_port": self._hub_port, "proxy_port": self._proxy_port}
        (self.folder / "hub").mkdir(mode=0o700)
        path = self.folder / "hub" / path.name  # It holds the test's token.
        path.write_text(text + _FOR_THE_TEST.format(token=self.token, patience=PATIENCE, **ports))
        with (self.folder / "hub/log").open("w") as log:
            self.process = psutil.Popen(
                [self.folder / "opt/lgcourse/bin/jupyterhub", "-f", path],
                cwd=path.parent,
                # A Node.js that is not Debian's does not look where Debian keeps its modules.
                env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "NODE_PATH": "/usr/share/nodejs"},
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def stop(self):
        started = [self.process]
        with suppress(psutil.NoSuchProcess):
            started += self.process.children(recursive=True)
            self.process.terminate()  # It stops the proxy and the servers first.
        for process in psutil.wait_procs(started, timeout=30)[1]:
            process.kill()
            process.wait()


@contextmanager
def jupyterhub(repository):
    needed = ["micromamba", "configurable-http-proxy", "useradd"]
    if sys.platform != "linux" or os.geteuid() or not all(map(shutil.which, needed)):
        pytest.skip(f"This needs root, to make accounts, and {', '.join(needed)}")
    with ExitStack() as stack:
        hub = Hub(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hub-"))))
        hub.folder.chmod(0o755)
        (hub.folder / "home").mkdir()
        for account in (hub.teacher, hub.ana, hub.bo):
            _run("useradd", "-m", "-K", "HOME_MODE=0700", "-U", "-d", account.home, account.name)
            stack.callback(_run, "userdel", "--force", account.name)
            _run("chpasswd", input=f"{account.name}:{account.password}")
        hub.install(repository)
        hub.start()
        stack.callback(hub.stop)
        hub.wait_for(lambda: hub.api("GET", f"users/{hub.ana.name}"))
        yield hub
