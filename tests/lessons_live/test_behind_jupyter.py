"""The pages of lessons 12 and 16, from their link in JupyterLab, where the server is remote."""

import os
import secrets
import sys
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from course_utils.scaffold.serving import serve
from tests.lessons_live.apps import Shop, capstone
from tests.lessons_live.backends import free_port, running
from tests.scaffold.browser import chromium_page, say

pytestmark = pytest.mark.release
LAB = [
    "--allow-root",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
]
PATIENCE = 120_000


def environment(home):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Only Debian's own Node.js knows where Debian's configurable-http-proxy keeps its modules.
    return {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "NODE_PATH": "/usr/share/nodejs"}


@contextmanager
def binder(home):
    """Binder starts a plain JupyterLab with a token, below its hub's prefix."""
    port, token, prefix = free_port(), secrets.token_hex(), "/user/maya/"
    command = [sys.executable, "-m", "jupyterlab", *LAB, "--no-browser", "--ip=127.0.0.1"]
    command += [f"--port={port}", f"--ServerApp.base_url={prefix}"]
    variables = environment(home) | {"JUPYTER_TOKEN": token, "JUPYTERHUB_SERVICE_PREFIX": prefix}
    with (
        running(command, home / "log", "is running at", cwd=home, env=variables),
        chromium_page(f"http://127.0.0.1:{port}{prefix}lab?token={token}") as page,
    ):
        yield page


@contextmanager
def jupyterhub(home):
    port, password = free_port(), secrets.token_hex()
    settings = {
        "JupyterHub.bind_url": f"http://127.0.0.1:{port}",
        "JupyterHub.hub_bind_url": f"http://127.0.0.1:{free_port()}",
        "ConfigurableHTTPProxy.api_url": f"http://127.0.0.1:{free_port()}",
        "JupyterHub.authenticator_class": "dummy",
        "DummyAuthenticator.password": password,
        "Authenticator.allowed_users": {"maya"},
        "JupyterHub.spawner_class": "simple",
        "SimpleLocalProcessSpawner.home_dir_template": str(home),
        "Spawner.notebook_dir": str(home),
        "Spawner.env_keep": ["PATH", "LANG"],
        "Spawner.args": LAB,
        "Spawner.http_timeout": 120,
    }
    lines = (f"c.{name} = {value!r}\n" for name, value in settings.items())
    (home / "jupyterhub_config.py").write_text("".join(lines))
    command = [sys.executable, "-m", "jupyterhub"]
    with (
        running(command, home / "log", "is now running", cwd=home, env=environment(home)),
        chromium_page(f"http://127.0.0.1:{port}/hub/login") as page,
    ):
        page.get_by_label("Username").fill("maya")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click(no_wait_after=True)
        yield page


def run_notebook(lab, path):
    lab.wait_for_function("window.jupyterapp", timeout=PATIENCE)
    lab.evaluate(
        """async path => {
            await jupyterapp.restored
            const panel = await jupyterapp.commands.execute("docmanager:open", {path})
            await panel.sessionContext.ready
            await jupyterapp.commands.execute("notebook:run-all-cells")
        }""",
        path,
    )


def follow(link):
    with link.page.expect_popup(timeout=PATIENCE) as opened:
        link.click(timeout=PATIENCE)
    opened.value.wait_for_url("**/user/maya/proxy/*/")
    return opened.value


@pytest.mark.parametrize("host", [binder, jupyterhub])
def test_both_pages_work_through_the_proxy(host, tmp_path):
    shop, (app, payments) = Shop(), capstone(tmp_path)
    with serve(shop.app) as first, serve(app) as second:
        source = "from course_utils.scaffold.serving import show_link\n"
        cell = nbformat.v4.new_code_cell(f"{source}show_link({first!r})\nshow_link({second!r})")
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "a.ipynb"
        )
        with host(tmp_path) as lab:
            run_notebook(lab, "a.ipynb")
            links = lab.get_by_role("link", name="Open the chat page")

            support = follow(links.nth(1))
            say(support, "Please refund order A1001.")
            expect(support.get_by_role("button", name="Approve")).to_be_enabled()

            chat = follow(links.nth(0))
            say(chat, "Hi")
            shop.expect_each_piece_in_turn(chat)

            support.reload()
            support.get_by_role("button", name="Approve").click()
            expect(support.get_by_text("Order A1001 is refunded: $34.")).to_be_visible()
            assert payments == {"refund-A1001": 34}
