"""JupyterLab's terminal, with the course's `python` and `lgcourse` first on its PATH."""

import shlex
from pathlib import Path
from typing import Any

from jupyter_server_terminals.terminalmanager import TerminalManager

from course_utils.paths import PROGRAMS


class CourseTerminals(TerminalManager):
    """Types the first command, which runs after whatever the shell's own files do to PATH."""

    def new_terminal(self, **options: Any) -> Any:
        terminal = super().new_terminal(**options)
        terminal.ptyproc.write(path_command(Path(self.shell_command[0]).stem, PROGRAMS) + "\r")
        return terminal


def path_command(shell: str, programs: str) -> str:
    if shell in ("powershell", "pwsh"):
        quoted = programs.replace("'", "''")
        return f"$env:PATH = '{quoted}' + [IO.Path]::PathSeparator + $env:PATH"
    assign = "setenv PATH " if shell in ("csh", "tcsh") else "export PATH="
    return f'{assign}{shlex.quote(programs)}:"$PATH"'
