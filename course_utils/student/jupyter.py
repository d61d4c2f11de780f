"""What the course sets up in a student's JupyterLab and nbgrader."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from course_utils.errors import CourseError
from course_utils.notebook.files import read_notebook
from course_utils.paths import LAB_SETTINGS
from course_utils.student.work import keep_shares
from course_utils.student.workspace import course_folders

if TYPE_CHECKING:
    from traitlets.config import Config

_HERE = "course_utils.student"


def configure(c: Config) -> None:
    """The one call in a jupyter_config.py. A setting that comes after it wins."""
    os.environ["PYTHONSTARTUP"] = str(Path(__file__).with_name("kernel_startup.py"))
    c.ContentsManager.pre_save_hook = f"{_HERE}.jupyter.keep_points"
    c.TerminalsExtensionApp.terminal_manager_class = f"{_HERE}.terminal.CourseTerminals"

    c.ExchangeFactory.list = f"{_HERE}.exchange.List"
    c.ExchangeFactory.fetch_assignment = f"{_HERE}.exchange.Fetch"
    c.ExchangeFactory.submit = f"{_HERE}.exchange.Submit"
    # On a hub, JupyterLab starts in the home folder and the course is one level down.
    if folders := course_folders():
        c.Exchange.assignment_dir = str(folders[0])


def keep_points(model: dict[str, Any], path: str, contents_manager: Any, **_: Any) -> None:
    """Runs before each save, since JupyterLab clears the output of a check that then never runs."""
    if model["type"] != "notebook" or "lgcourse" not in model["content"].get("metadata", {}):
        return
    try:
        earlier = read_notebook(Path(contents_manager.root_dir, path))
    except CourseError:
        return
    keep_shares(earlier, model["content"])


def open_lab(folder: Path) -> None:
    """Run JupyterLab on the index until the student stops it."""
    from jupyterlab.labapp import LabApp

    searched = [os.environ.get("JUPYTER_CONFIG_PATH"), str(LAB_SETTINGS)]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, searched))
    os.chdir(folder)
    # In a container there is often no account but root.
    LabApp.launch_instance(["--LabApp.default_url=/lab/tree/index.ipynb", "--allow-root"])
