"""The `lgcourse` command. Each command imports its work when it runs, so `--help` is instant."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from course_utils.errors import CourseError
from course_utils.grading.commands import COMMANDS

_FOLDER = click.Path(file_okay=False, path_type=Path)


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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, redirected output uses a code page that lacks marks such as ✓.
            stream.reconfigure(encoding="utf-8", errors="replace")


@main.command()
@click.argument("folder", metavar="[DIR]", type=_FOLDER, required=False)
@click.option("--no-launch", is_flag=True, help="Copy the lessons without opening JupyterLab.")
def start(folder: Path | None, no_launch: bool) -> None:
    """Copy the lessons into DIR and open JupyterLab.

    DIR is ./langgraph-course unless you are in a course folder already. A notebook that you have
    typed in, or that came from your instructor, is never replaced.
    """
    from course_utils.student.jupyter import open_lab
    from course_utils.student.workspace import copy_lessons, work_folder

    folder = (folder or work_folder()).resolve()
    changes = copy_lessons(folder)
    click.echo(f"{folder}: {len(changes.added)} notebooks added, {len(changes.refreshed)} updated.")
    for reason, names in changes.kept.items():
        click.echo(f"Kept your copy of each of these, which {reason}:")
        click.echo("\n".join(f"  {name}" for name in names))
    if changes.kept:
        click.echo("To get the package's current version of one too, rename yours and start again.")
    if no_launch:
        return
    root = os.environ.get("JUPYTER_SERVER_ROOT")  # It is set in JupyterLab's own terminal.
    if root and folder.is_relative_to(Path(root).resolve()):
        index = (folder / "index.ipynb").relative_to(Path(root).resolve())
        click.echo(f"JupyterLab is running already. Open {index} in its file browser.")
    else:
        open_lab(folder)


@main.command()
@click.argument("folder", metavar="[DIR]", type=_FOLDER, required=False)
def status(folder: Path | None) -> None:
    """Show your points, from the notebooks saved in DIR."""
    from course_utils.student.points import status_text
    from course_utils.student.workspace import work_folder

    # On Binder, a learner works in the repository's own notebooks/.
    click.echo(status_text(folder or work_folder("notebooks")))


@main.command()
@click.argument("notebook", type=click.Path(path_type=Path))
@click.argument("program", type=click.Path(path_type=Path))
def export(notebook: Path, program: Path) -> None:
    """Copy the capstone's "# App" cells into a new Python file."""
    from course_utils.student.export import export_app

    export_app(notebook, program)
    click.echo(f"Wrote {program}. Run it with: python {program}")


@main.command()
@click.argument("notebook", type=click.Path(path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
def project(notebook: Path, folder: Path) -> None:
    """Turn lesson 24's notebook into a project. No file is ever replaced."""
    from course_utils.student.project import write_project

    for path in write_project(notebook, folder):
        click.echo(f"Kept your {path}, which differs. To get a new one, rename it and try again.")
    click.echo(f"Wrote {folder}. Its README.md says how to install, test and serve it.")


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


for command in COMMANDS:
    main.add_command(command)
