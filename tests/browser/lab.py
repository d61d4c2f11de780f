"""A real JupyterLab, driven in Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120  # seconds; a busy machine is slow, and nothing waits this long when all is well
_SERVER = {
    "ServerApp": {"open_browser": False, "allow_root": True, "ip": "127.0.0.1", "port": 0},
    "LabApp": {"expose_app_in_browser": True, "open_browser": False},
}
# A student's settings do this themselves.
_OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
# Otherwise only the cells in sight are in the page.
_SETTINGS = {"notebook-extension/tracker": {"windowingMode": "none"}}
_NO_NEWS = {"apputils-extension/notification": {"fetchNews": "false"}}
_PANEL = "jupyterapp.shell.currentWidget"


class Lab:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    @property
    def notebook(self):
        """The notebook in front."""
        return self.page.locator(f"[id='{self.page.evaluate(f'{_PANEL}.id')}']")

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def open(self, path):
        self.command("docmanager:open", path=str(path))
        self.wait_until_open(path)

    def wait_until_open(self, path):
        self.page.wait_for_function(
            f"path => {_PANEL}?.context?.path === path"
            f" && {_PANEL}.sessionContext.session?.kernel?.status === 'idle'",
            arg=str(path),
        )

    def close(self):
        """Save the notebook, close it and stop its kernel."""
        self.command("docmanager:save")
        self.page.evaluate(f"{_PANEL}.sessionContext.shutdown()")
        self.page.evaluate(f"{_PANEL}.dispose()")

    def run_all(self):
        self.command("notebook:run-all-cells")

    def _index(self, cell_id):
        return self.page.evaluate(f"{_PANEL}.content.widgets.map(it => it.model.id)").index(cell_id)

    def cell(self, cell_id):
        return self.notebook.locator(".jp-Cell").nth(self._index(cell_id))

    def run(self, cell_id):
        self.page.evaluate(f"{_PANEL}.content.activeCellIndex = {self._index(cell_id)}")
        self.command("notebook:run-cell")

    def type_into(self, cell_id, source):
        self.cell(cell_id).locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(source)

    def validate(self, button=None):
        """Press Validate, and return what its dialog says."""
        (button or self.notebook.get_by_role("button", name="Validate")).click()
        dialog = self.page.get_by_role("dialog")
        expect(dialog).to_contain_text("Validation Results")
        verdict = dialog.inner_text()
        dialog.get_by_role("button", name="OK").click()
        return verdict

    def nbgrader_tools(self):
        self.page.get_by_role("menuitem", name="Nbgrader").click()
        items = self.page.locator("#jp-mainmenu-nbgrader .lm-Menu-itemLabel:visible")
        expect(items.first).to_be_visible()
        labels = items.all_inner_texts()
        self.page.keyboard.press("Escape")
        return labels

    def wait_for(self, find):
        deadline = time.monotonic() + PATIENCE
        while not (found := find()):
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(100)
        return found

    def wait_for_file(self, pattern):
        return self.wait_for(lambda: next(self.folder.glob(pattern), None))

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


@contextmanager
def _server(folder, python, config, student):
    """Yields the address of a server that has none of this user's settings, and leaves none."""
    with TemporaryDirectory() as scratch:
        home, token = Path(scratch), secrets.token_hex()
        if config:
            shutil.copytree(config, home / "config")
        is_plain = not (config or student)
        for name, values in (_SETTINGS | (_NO_NEWS if is_plain else {})).items():
            path = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(values))
        (home / "config/jupyter_server_config.json").write_text(json.dumps(_SERVER))
        environment = os.environ | {
            "JUPYTER_CONFIG_DIR": str(home / "config"),
            "JUPYTER_DATA_DIR": str(home / "data"),
            "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
            "IPYTHONDIR": str(home / "ipython"),
            "JUPYTER_TOKEN": token,
        }
        with (home / "log").open("w") as log:
            command = [python, "-m", "jupyterlab", *(_OFFLINE if is_plain else [])]
            if student:
                command = [Path(python).with_name("lgcourse"), "start", folder]
            server = psutil.Popen(
                command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT
            )
        try:
            deadline = time.monotonic() + PATIENCE
            # The server writes this page once it is listening and its .json file is complete.
            while not list(home.glob("runtime/jpserver-*-open.html")):
                assert server.poll() is None and time.monotonic() < deadline, (
                    home / "log"
                ).read_text()
                time.sleep(0.1)
            about = json.loads(next(home.glob("runtime/jpserver-*.json")).read_text())
            yield f"http://127.0.0.1:{about['port']}/?token={token}"
        finally:
            server.terminate()  # it stops its kernels first
            server.wait(PATIENCE)


@contextmanager
def jupyterlab(folder, python=sys.executable, config=None, student=False):
    """`lgcourse start` for a student, and otherwise `jupyter lab`, with `config` as ~/.jupyter."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    with _server(folder, python, config, student) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1100, "height": 1400})
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(url)
        page.wait_for_function("window.jupyterapp")
        page.evaluate("async () => { await jupyterapp.restored; jupyterapp.shell.collapseLeft() }")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        yield Lab(page, folder)
        browser.close()
