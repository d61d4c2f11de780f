"""Times `lgcourse grade` on made-up classes that answer the course's real lessons.

    python benchmarks/grading.py                  every module, against stock `nbgrader autograde`
    python benchmarks/grading.py 1_state --sample 30          stock nbgrader grades all 30 students
    python benchmarks/grading.py 1_state --students 20 200 2000 --sample 0         without stock

One class has only the reference answers. In the mixed one, 60% of the answers are right, 25% are
wrong ones from tests/answers/, and 15% are blank.

Stock nbgrader starts a kernel per notebook, one after another, so its time grows linearly. It
grades a sample of the class, whose scores must agree with ours. Its start-up is timed apart and
counted once, and the rest is scaled to the whole class.
"""

import argparse
import ast
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import psutil
from nbgrader.api import Grade, Gradebook

from course_utils.exercises import files_by_id, modules_by_id
from course_utils.grading.course import create_course
from course_utils.grading.grader import module_seed
from course_utils.notebook.cells import grade_id
from course_utils.notebook.files import read_notebook
from course_utils.notebook.statements import names_bound, names_read
from course_utils.paths import SOLUTIONS, lessons_in

CATALOGUE = Path(__file__).parent.parent / "tests" / "answers"
PROGRAMS = Path(sys.executable).parent
CLASSES = ["right", "mixed"]
STOCK_CONFIG = """\
c = get_config()
c.CourseDirectory.course_id = "langgraph"
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "notebooks"
"""


@cache
def catalogued(exercise: str, kind: str, name: str) -> list[str]:
    """The `right` or `wrong` answers to an exercise, each as a cell that defines `name`."""
    path = files_by_id(CATALOGUE)[exercise]
    statements: list[Any] = ast.parse(path.read_text(encoding="utf-8")).body
    labels = {}
    for node in statements:
        decorators = getattr(node, "decorator_list", [])
        labels[node] = [it for it in decorators if ast.unparse(it).startswith(("right", "wrong"))]
        decorators[:] = [it for it in decorators if it not in labels[node]]
    cells = []
    for node in statements:
        if any(ast.unparse(it).startswith(f"{kind}({exercise!r}") for it in labels[node]):
            code = "\n".join(_with_helpers(node.name, list(map(ast.unparse, statements))))
            if "from tests" not in code:
                # Inside a function, so that its helpers hide none of the lesson's names.
                body = textwrap.indent(f"{code}\nreturn {node.name}", "    ")
                cells.append(f"def attempt():\n{body}\n\n\n{name} = attempt()")
    return cells


def _with_helpers(name: str, statements: list[str]) -> list[str]:
    wanted: set[str] = {name}
    while True:
        needed = [it for it in statements if names_bound(it) & wanted]
        if (more := wanted.union(*map(names_read, needed))) == wanted:
            return needed
        wanted = more


def hand_in(course: Path, module: str, size: int, mixed: bool = True) -> None:
    for solved in sorted((course / "solutions" / module).glob("*.ipynb")):
        blank = read_notebook(course / "notebooks" / module / solved.name)
        solution = read_notebook(solved)
        reference = {grade_id(cell): cell["source"] for cell in solution["cells"]}
        # Students hand in notebooks that they have run.
        outputs = {cell["id"]: cell["outputs"] for cell in solution["cells"] if "outputs" in cell}
        for number in range(size):
            rng = Random(f"{solved.stem}/{number}")
            cells = [dict(cell) for cell in blank["cells"]]
            unsolved: set[str] = set()
            for cell in (it for it in cells if it["cell_type"] == "code"):
                cell["outputs"], cell["execution_count"] = outputs.get(cell["id"], []), 1
                if grade_id(cell) in unsolved:
                    cell["outputs"] = []
                if (exercise := grade_id(cell)) in modules_by_id():
                    check: Any = ast.parse(reference[f"{exercise}-check"], mode="eval").body
                    name = ast.unparse(check.args[1])
                    right = [reference[exercise], *catalogued(exercise, "right", name)]
                    wrong = catalogued(exercise, "wrong", name) or [cell["source"]]
                    pool = rng.choices([right, wrong, []], [60, 25, 15])[0] if mixed else right[:1]
                    if pool is not right and mixed:
                        unsolved.add(f"{exercise}-check")
                    if pool:
                        cell["source"] = f"# Student {number}\n{rng.choice(pool)}"
            path = course / "submitted" / f"student{number:04}" / module / solved.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(blank | {"cells": cells}), encoding="utf-8")


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], folder: Path, seed: str = "") -> Cost:
    """Memory is the peak over all the command's processes, sampled once a second."""
    environment = {**os.environ, "LGCOURSE_SEED": seed}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    cpu, start, peak = _cpu_of_children(), time.monotonic(), 0
    with tempfile.TemporaryFile() as log:
        program = [str(PROGRAMS / command[0]), *command[1:]]
        run = subprocess.Popen(program, cwd=folder, env=environment, stdout=log, stderr=log)
        (waiter := threading.Thread(target=run.wait)).start()
        while waiter.is_alive():
            peak = max(peak, _memory_of_children())
            waiter.join(1)
        if run.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read().decode()[-3000:]}")
    return Cost(time.monotonic() - start, _cpu_of_children() - cpu, peak / 2**20)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _memory_of_children() -> int:
    """PSS, which counts a page that forked kernels share only once."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def scores(course: Path) -> dict[tuple[str, str], float]:
    with Gradebook(f"sqlite:///{course}/gradebook.db", "langgraph") as gradebook:
        return {(it.student.id, it.name): it.auto_score for it in gradebook.db.query(Grade)}


def stock_cost(course: Path, module: str, size: int, sample: int) -> Cost:
    """Call it on the ungraded course. The sample is graded in the folder `stock` beside it."""
    stock = shutil.copytree(course, course.with_name("stock"))
    (stock / "nbgrader_config.py").write_text(STOCK_CONFIG, encoding="utf-8")
    for student in sorted((stock / "submitted").iterdir())[sample:]:
        shutil.rmtree(student)
    command = ["nbgrader", "autograde", module]
    whole = measure(command, stock, module_seed(course, module))
    start = measure(command, stock)  # It finds nothing left to do.
    wall, cpu = (
        once + (total - once) * size / sample
        for once, total in [(start.wall, whole.wall), (start.cpu, whole.cpu)]
    )
    return Cost(wall, cpu, whole.megabytes)


def compare(course: Path, module: str, size: int, sample: int, mixed: bool) -> None:
    hand_in(course, module, size, mixed)
    stock = stock_cost(course, module, size, sample) if sample else None
    command = ["lgcourse", "grade", module]
    ours = measure(command, course)
    line = f"{module:<14}{'mixed' if mixed else 'right':<6}{size:5} students: "
    line += f"{ours.wall:6.1f} s, {ours.cpu:6.1f} s CPU, {ours.megabytes:4.0f} MB."
    got = scores(course)
    if stock:
        expected = scores(course.with_name("stock"))
        if differences := expected.items() - got.items():
            sys.exit(f"Stock nbgrader gives other scores: {sorted(differences, key=str)}")
        line += (
            f" Stock: {stock.wall:4.0f} s, {stock.cpu:4.0f} s CPU, {len(expected)} scores agree."
        )
        line += f" {stock.wall / ours.wall:.1f}x the time, {stock.cpu / ours.cpu:.1f}x the CPU."
    if not mixed:
        with next(course.glob("submitted/*/*/*.ipynb")).open("a") as resubmitted:
            resubmitted.write("\n")
        again = measure(command, course)
        line += f" One resubmission: {again.wall:.1f} s, {again.cpu:.1f} s CPU."
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    modules = sorted({lesson.parent.name for lesson in lessons_in(SOLUTIONS)})
    parser.add_argument("modules", nargs="*", default=modules)
    parser.add_argument("--students", type=int, nargs="+", default=[30])
    parser.add_argument("--classes", nargs="+", choices=CLASSES, default=CLASSES)
    parser.add_argument("--sample", type=int, default=3, help="students for stock nbgrader")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        create_course(empty := Path(name, "empty"))
        for module, size, kind in product(arguments.modules, arguments.students, arguments.classes):
            with tempfile.TemporaryDirectory() as folder:
                course = shutil.copytree(empty, Path(folder, "course"))
                compare(course, module, size, min(arguments.sample, size), mixed=kind == "mixed")


if __name__ == "__main__":
    main()
