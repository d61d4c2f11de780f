"""The instructor's commands. Each imports its work late, so that `lgcourse --help` is instant."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make DIR a ready nbgrader course. Files that are already there are kept."""
    from course_utils.grading.course import create_course

    added = create_course(folder)
    if not added:
        click.echo(f"{folder} already has the whole course. Nothing was changed.")
        return
    click.echo(f"The course is ready in {folder}. Added: {', '.join(added)}.")
    click.echo("Give students what is in notebooks/. To grade, run these in the course folder:")
    click.echo("  lgcourse import 1_state submissions.zip\n  lgcourse grade 1_state")


@click.command("import")
@click.argument("module")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
def import_(module: str, path: Path) -> None:
    """Put a Canvas or Moodle download, or a folder a student, into submitted/.

    PATH is a zip file or a folder. Run this in the course folder.
    """
    from course_utils.grading.intake.download import import_download

    click.echo(import_download(Path.cwd(), Path(module).name, path).summary())


@click.command()
@click.argument("module")
@click.option("--force", is_flag=True, help="Also grade the submissions that were graded before.")
def grade(module: str, force: bool) -> None:
    """Grade MODULE, then write feedback, a CSV of scores and a class report.

    Run this in the course folder.
    """
    from course_utils.grading.course import open_course
    from course_utils.grading.reports.writing import write_reports
    from course_utils.grading.run.classroom import grade_class

    module = Path(module).name  # A shell completes it as solutions/1_state/.
    course = open_course(Path.cwd(), module)
    grade_class(Path.cwd(), module, force=force)
    click.echo(write_reports(course, module))


COMMANDS = [init, import_, grade]
