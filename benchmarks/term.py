"""Times the commands around grading, on a made-up class that hands in through Canvas.

    python benchmarks/term.py 20 200 2000

Only 20 students are really graded. The others get copies of their work and scores, each marked so
that no cache takes it for the original. "report" is `lgcourse grade` with nothing left to grade.
"""

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from grading import PROGRAMS, hand_in

from course_utils.grading.course import create_course
from course_utils.notebook.cells import role
from course_utils.notebook.files import read_notebook

MODULE, GRADED = "1_state", 20
# Each table of a submission, with the columns that hold an id of it or of its student.
TABLES = {
    "submitted_assignment": ("id", "student_id"),
    "submitted_notebook": ("id", "assignment_id"),
    "grade": ("id", "notebook_id"),
    "comment": ("id", "notebook_id"),
}
# A process's peak starts at its parent's size, so a small one stands in between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def lgcourse(course: Path, *words: str) -> tuple[float, float]:
    """Its CPU seconds and its peak megabytes."""
    command = [sys.executable, "-c", METER, str(PROGRAMS / "lgcourse"), *words]
    done = subprocess.run(command, cwd=course, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def people(size: int) -> list[tuple[str, str]]:
    """Each student's id, and that of the graded student whose work they get."""
    originals = [f"student{number % GRADED:04}" for number in range(size)]
    return [(f"{it}-{number // GRADED}", it) for number, it in enumerate(originals)]


def write_downloads(graded: Path, course: Path, size: int) -> None:
    rows = ["Student,ID,SIS Login ID,Section,Module 1 (1)", "Points Possible,,,,100"]
    with zipfile.ZipFile(course / "submissions.zip", "w") as archive:
        for number, (student, original) in enumerate(people(size), 100_000):
            rows.append(f'"Name{number}, Ann",{number},{student},A,')
            for file, path in enumerate(graded.glob(f"submitted/{original}/{MODULE}/*.ipynb")):
                archive.write(path, f"name{number}ann_{number}_{number}{file}_{path.name}")
    (course / "sheet.csv").write_text("\n".join(rows))


def copy_grading(graded: Path, course: Path, size: int) -> None:
    for student, original in people(size):
        folder = shutil.copytree(graded / "autograded" / original, course / "autograded" / student)
        for path in folder.glob("*/*.ipynb"):
            notebook = read_notebook(path)
            for cell in notebook["cells"]:
                cell["source"] += f"\n# {student}" if role(cell) == "answer" else ""
            path.write_text(json.dumps(notebook))
    with closing(sqlite3.connect(course / "gradebook.db")) as book, book:
        book.execute("ATTACH ? AS graded", [str(graded / "gradebook.db")])
        for table, ids in TABLES.items():
            names = [row[1] for row in book.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(f"{it} || :copy" if it in ids else it for it in names)
            for copy in range(size // GRADED):
                statement = f"INSERT INTO {table} SELECT {values} FROM graded.{table}"
                book.execute(statement, {"copy": f"-{copy}"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+", help=f"multiples of {GRADED}")
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as scratch:
        empty, graded = Path(scratch, "empty"), Path(scratch, "graded")
        create_course(empty)
        hand_in(shutil.copytree(empty, graded), MODULE, GRADED)
        lgcourse(graded, "grade", MODULE)
        for size in sizes:
            course = shutil.copytree(empty, Path(scratch, "course"))
            write_downloads(graded, course, size)
            costs = {"roster": lgcourse(course, "roster", "sheet.csv")}
            costs["import"] = lgcourse(course, "import", MODULE, "submissions.zip")
            copy_grading(graded, course, size)
            costs["report"] = lgcourse(course, "grade", MODULE)
            costs["hand-back"] = lgcourse(course, "hand-back", MODULE, "sheet.csv")
            handed_back = (course / "handback" / MODULE / "grades.csv").read_text().count("\n") - 1
            print(f"{size:,} students, {handed_back:,} with a score handed back")
            for name, (seconds, megabytes) in costs.items():
                print(f"  {name:<10}{seconds:8.1f} s CPU{megabytes:6.0f} MB", flush=True)
            shutil.rmtree(course)


if __name__ == "__main__":
    main()
