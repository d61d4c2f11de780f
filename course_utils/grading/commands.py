"""The instructor's commands. Each imports its work late, so that `lgcourse --help` is instant."""

from pathlib import Path

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
# A shell completes it as solutions/1_state/.
_MODULE = click.argument("module", callback=lambda _, __, value: Path(value).name)
_TIMEZONE = click.option(
    "--timezone", default="", help="That of your LMS, such as Europe/Berlin. It is remembered."
)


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
    click.echo("  lgcourse roster sheet.csv\n  lgcourse import 1_state submissions.zip")
    click.echo("  lgcourse grade 1_state\n  lgcourse hand-back 1_state sheet.csv")


@click.command()
@click.argument("file", type=_FILE)
@_TIMEZONE
def roster(file: Path, timezone: str) -> None:
    """Add the students in FILE to the gradebook.

    FILE is Canvas's grade export, Moodle's grading worksheet, or a list as CSV or .xlsx. Run this
    in the course folder.
    """
    from course_utils.grading.intake.roster import load_roster

    click.echo(load_roster(Path.cwd(), file, timezone=timezone))


@click.command("import")
@_MODULE
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--encoding", default="utf-8", help="That of the names in an old zip, such as cp850.")
@_TIMEZONE
def import_(module: str, path: Path, encoding: str, timezone: str) -> None:
    """Put a download of submissions into submitted/.

    PATH is a zip file or a folder: from Canvas, Moodle, Blackboard or Brightspace, or with one
    folder or zip file per student. Run this in the course folder.
    """
    from course_utils.grading.intake.download import import_download

    outcome = import_download(Path.cwd(), module, path, encoding=encoding, timezone=timezone)
    click.echo(outcome.summary())


@click.command()
@_MODULE
@click.option("--force", is_flag=True, help="Also grade the submissions that were graded before.")
def grade(module: str, force: bool) -> None:
    """Grade MODULE, then write feedback, a CSV of scores and a class report.

    Run this in the course folder.
    """
    from course_utils.grading.run.head_start import head_start

    with head_start() as launcher:
        from course_utils.grading.course import open_course
        from course_utils.grading.reports.writing import write_reports
        from course_utils.grading.run.classroom import grade_class

        course = open_course(Path.cwd(), module)
        grade_class(Path.cwd(), module, force=force, launcher=launcher)
    click.echo(write_reports(course, module))


@click.command("hand-back")
@_MODULE
@click.argument("sheet", type=_FILE)
@click.option("--column", default="", help="The assignment's heading in Canvas's grade export.")
@click.option(
    "--out-of",
    type=click.FloatRange(0, 1e6, min_open=True),
    help="The assignment's points, if SHEET does not give them.",
)
def hand_back(module: str, sheet: Path, column: str, out_of: float | None) -> None:
    """Write MODULE's scores and feedback as files to upload to Canvas or Moodle.

    SHEET is Canvas's grade export or the assignment's grading worksheet from Moodle. Run this in
    the course folder.
    """
    from course_utils.grading.handback.writing import write_hand_back

    click.echo(write_hand_back(Path.cwd(), module, sheet, column=column, out_of=out_of))


COMMANDS = [init, roster, import_, grade, hand_back]
