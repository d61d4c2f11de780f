"""What a learner waits for: each check, each lesson's Run All, and each command."""

import shlex
import shutil
import statistics
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell

from course_utils import check, hint, solution
from course_utils.authoring.execute import execute, strict_environment
from course_utils.notebook.files import read_notebook, write_notebook
from course_utils.paths import SOLUTIONS
from course_utils.student.points import status_text
from course_utils.student.workspace import copy_lessons
from tests.lessons import LESSONS, TASKS, lesson_path

PEAK_MEGABYTES = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)"


def seconds(work: Callable[[], Any], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return statistics.median(times)


def checks() -> None:
    times = {}
    for task in TASKS:
        answer = task.load(task.reference)
        assert check(task.id, answer).status == "passed"
        times[task.id] = seconds(partial(check, task.id, answer))
    print(f"median of {len(times)} checks: {statistics.median(times.values()):.3f} s")
    for name in sorted(times, key=times.__getitem__, reverse=True)[:8]:
        print(f"  {name:<28}{times[name]:.3f} s")
    last = TASKS[-1].id
    print(f"hint: {seconds(partial(hint, last)):.4f} s")
    print(f"solution: {seconds(partial(solution, last)):.4f} s")


def lessons() -> None:
    print("Run All on the solved lesson, with the kernel's start and end, and its peak memory")
    for lesson in LESSONS:
        notebook = nbformat.read(lesson, as_version=4)
        notebook.cells.append(new_code_cell(PEAK_MEGABYTES))
        with TemporaryDirectory() as folder:
            nbformat.write(notebook, Path(folder) / lesson.name)
            began = perf_counter()
            ran = execute(Path(folder) / lesson.name, strict_environment())
        peak = ran.cells[-1].outputs[0].text.strip()
        print(f"  {lesson.stem:<34}{perf_counter() - began:5.1f} s {peak:>5} MB")


def commands() -> None:
    lgcourse = Path(sys.executable).with_name("lgcourse")
    with TemporaryDirectory() as folder:
        for line, runs in [
            ("--help", 5),
            ("start --no-launch", 1),
            ("status", 5),
            (f"export {shlex.quote(str(lesson_path('16')))} app.py", 1),
            ("doctor", 3),
            ("init class", 1),
        ]:
            command = [lgcourse, *shlex.split(line)]
            run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
            print(f"lgcourse {line.split()[0]:<10}{seconds(run, runs):.2f} s")


def status() -> None:
    print("status on a folder with this many copies of the course, each solved and with outputs")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copy_lessons(folder / "0")
        for lesson in LESSONS:
            copy = folder / "0" / lesson.relative_to(SOLUTIONS)
            notebook = read_notebook(copy)
            notebook["cells"] = read_notebook(lesson)["cells"]
            write_notebook(notebook, copy)
        for copies in (1, 10, 100):
            for number in range(len(list(folder.iterdir())), copies):
                shutil.copytree(folder / "0", folder / str(number))
            taken = seconds(partial(status_text, folder))
            tracemalloc.start()
            status_text(folder)
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            print(f"  {copies:>4}{taken:8.3f} s{peak:7.1f} MB")


if __name__ == "__main__":
    # The lessons come first: on Linux a child's peak memory starts from its parent's size.
    parts = {"lessons": lessons, "checks": checks, "commands": commands, "status": status}
    for name in sys.argv[1:] or parts:
        parts[name]()
