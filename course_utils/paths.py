"""Where the course's own notebooks and programs are."""

import os
import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the course inside the package; a checkout has it beside the package.
COURSE = PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent
SOLUTIONS = COURSE / "solutions"
NOTEBOOKS = COURSE / "notebooks"
LAB_SETTINGS = COURSE / ".jupyter"
PROGRAMS = sysconfig.get_path("scripts")


def lessons_in(folder: Path) -> list[Path]:
    """Every `<module>/<lesson>.ipynb` under `folder`, in teaching order."""
    return sorted(folder.glob("[!.]*/[!.]*.ipynb"))


def put_programs_on_path() -> None:
    """Let child processes find this environment's programs, even if it was never activated."""
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys([PROGRAMS, *os.get_exec_path()]))
