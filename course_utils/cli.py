"""The `lgcourse` command. Each command imports its work when it runs, so `--help` is instant."""

import contextlib
import io
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

from course_utils.errors import CourseError
from course_utils.grading import commands
from course_utils.paths import put_programs_on_path

DEFAULT_FOLDER = Path("langgraph-course")
_FOLDER = click.Path(file_okay=False, path_type=Path)
_LAB_OPTIONS = [
    "--LabApp.default_url=/lab/tree/index.ipynb",
    "--allow-root",  # In a container there is often no other account.
    # Each of these features would otherwise reach for the network.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CourseError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="lgcourse")
def main() -> None:
    """The LangGraph course. Students begin with `lgcourse start`, instructors with `init`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output uses a code page that lacks marks such as ✓.
        sys.stdout.reconfigure(errors="replace")


def _work_folder(given: Path | None, *others: Path) -> Path:
    """With no folder given: the nearest one that holds the course, or else the default."""
    nearby = [Path(), Path(".."), DEFAULT_FOLDER, *others]
    holding = (it for it in nearby if (it / "index.ipynb").exists() and (it / "1_state").is_dir())
    return given or next(holding, DEFAULT_FOLDER)


@main.command()
@click.argument("folder", metavar="[DIR]", type=_FOLDER, required=False)
@click.option("--no-launch", is_flag=True, help="Copy the lessons without opening JupyterLab.")
def start(folder: Path | None, no_launch: bool) -> None:
    """Copy the lessons into DIR and open JupyterLab.

    DIR is ./langgraph-course unless you are in a course folder already. A notebook that you have
    typed in is never replaced.
    """
    from course_utils.student.workspace import copy_lessons

    folder = _work_folder(folder).resolve()
    changes = copy_lessons(folder)
    click.echo(f"{folder}: {len(changes.added)} notebooks added, {len(changes.refreshed)} updated.")
    for name in changes.kept_though_older:
        click.echo(f"Kept your {name}. To get the current version too, rename it and start again.")
    if not no_launch:
        lab = [sys.executable, "-m", "jupyterlab", *_LAB_OPTIONS]
        put_programs_on_path()  # For `lgcourse` and `python` in Lab's terminal.
        # Ctrl-C reaches JupyterLab too, which asks before it shuts down, so keep waiting.
        with subprocess.Popen(lab, cwd=folder) as server:
            while server.poll() is None:
                with contextlib.suppress(KeyboardInterrupt):
                    server.wait()
        sys.exit(server.returncode)


@main.command()
@click.argument("folder", metavar="[DIR]", type=_FOLDER, required=False)
def status(folder: Path | None) -> None:
    """Show your points, from the notebooks saved in DIR."""
    from course_utils.student.points import status_text

    # On Binder, a learner works in the repository's own notebooks/.
    click.echo(status_text(_work_folder(folder, Path("notebooks"))))


@main.command()
@click.argument("notebook", type=click.Path(path_type=Path))
@click.argument("program", type=click.Path(path_type=Path))
def export(notebook: Path, program: Path) -> None:
    """Copy the capstone's "# App" cells into a new Python file."""
    from course_utils.student.export import export_app

    export_app(notebook, program)
    click.echo(f"Wrote {program}. Run it with: python {program}")


@main.command()
def doctor() -> None:
    """Say what is wrong with the set-up, and how to fix it."""
    from course_utils.student.doctor import run

    sys.exit(0 if run() else 1)


@main.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
def build(names: tuple[str, ...]) -> None:
    """Run solutions/ and regenerate notebooks/.

    With names, such as 03, only the notebooks whose names start that way.
    """
    from course_utils.authoring.build import build as build_notebooks

    for copy in build_notebooks(Path(), names):
        click.echo(f"Built {copy}")


for command in (commands.init, commands.import_, commands.grade):
    main.add_command(command)
