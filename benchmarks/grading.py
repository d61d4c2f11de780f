"""Times `lgcourse grade` on a made-up class that answers the course's real lessons.

    python benchmarks/grading.py 1_state 50              against stock `nbgrader autograde`
    python benchmarks/grading.py 1_state 20 200 2000 --scaling      alone, with peak memory

Of the answers, 60% are right, 25% are wrong ones from tests/answers/, and 15% are blank.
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
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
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

CATALOGUE = Path(__file__).parent.parent / "tests" / "answers"
PROGRAMS = Path(sys.executable).parent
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


def hand_in(course: Path, module: str, size: int) -> None:
    for solved in sorted((course / "solutions" / module).glob("*.ipynb")):
        blank = read_notebook(course / "notebooks" / module / solved.name)
        solution = read_notebook(solved)
        reference = {grade_id(cell): cell["source"] for cell in solution["cells"]}
        # Students hand in notebooks that they have run.
        outputs = {cell["id"]: cell["outputs"] for cell in solution["cells"] if "outputs" in cell}
        for number in range(size):
            rng = Random(f"{solved.stem}/{number}")
            cells = [dict(cell) for cell in blank["cells"]]
            for cell in (it for it in cells if it["cell_type"] == "code"):
                cell["outputs"] = outputs.get(cell["id"], [])
                if (exercise := grade_id(cell)) in modules_by_id():
                    check: Any = ast.parse(reference[f"{exercise}-check"], mode="eval").body
                    name = ast.unparse(check.args[1])
                    right = [reference[exercise], *catalogued(exercise, "right", name)]
                    wrong = catalogued(exercise, "wrong", name) or [cell["source"]]
                    if pool := rng.choices([right, wrong, []], [60, 25, 15])[0]:
                        cell["source"] = f"# Student {number}\n{rng.choice(pool)}"
            path = course / "submitted" / f"student{number:04}" / module / solved.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(blank | {"cells": cells}), encoding="utf-8")


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], folders: list[Path], seed: str = "") -> Cost:
    """Run a command in each folder at once. Memory is the peak over all their processes."""
    environment = {**os.environ, "LGCOURSE_SEED": seed}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    cpu, start, peak = _cpu_of_children(), time.monotonic(), 0
    with tempfile.TemporaryFile() as log:
        program = [str(PROGRAMS / command[0]), *command[1:]]
        runs = [
            subprocess.Popen(program, cwd=folder, env=environment, stdout=log, stderr=log)
            for folder in folders
        ]
        for run in runs:
            while run.returncode is None:
                peak = max(peak, _memory_of_children())
                with suppress(subprocess.TimeoutExpired):
                    run.wait(1)
        if any(run.returncode for run in runs):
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


def scores(courses: list[Path]) -> dict[tuple[str, str], float]:
    found: dict[tuple[str, str], float] = {}
    for course in courses:
        with Gradebook(f"sqlite:///{course}/gradebook.db", "langgraph") as gradebook:
            found |= {(it.student.id, it.name): it.auto_score for it in gradebook.db.query(Grade)}
    return found


def stock_copies(course: Path, parts: int) -> list[Path]:
    """The ungraded course with stock settings, its students dealt into separate courses."""
    copies = [course.with_name(f"stock-{part}-of-{parts}") for part in range(parts)]
    for part, copy in enumerate(copies):
        shutil.copytree(course, copy)
        (copy / "nbgrader_config.py").write_text(STOCK_CONFIG, encoding="utf-8")
        for number, student in enumerate(sorted((copy / "submitted").iterdir())):
            if number % parts != part:
                shutil.rmtree(student)
    return copies


def run(course: Path, module: str, size: int, scaling: bool) -> None:
    create_course(course)
    hand_in(course, module, size)
    notebooks = len(list(course.glob("submitted/*/*/*.ipynb")))
    cores = len(os.sched_getaffinity(0))
    rivals = {} if scaling else {n: stock_copies(course, n) for n in sorted({1, cores})}

    def report(label: str, cost: Cost) -> None:
        print(
            f"  {label:<30}{cost.wall:8.1f} s{cost.cpu:8.1f} s CPU"
            f"{cost.wall / notebooks:8.3f} s a notebook{cost.megabytes:6.0f} MB",
            flush=True,
        )

    print(f"{module}: {size} students, {notebooks} notebooks, {cores} cores", flush=True)
    ours = measure(["lgcourse", "grade", module], [course])
    report("lgcourse grade", ours)
    for parts, copies in rivals.items():
        stock = measure(["nbgrader", "autograde", module], copies, module_seed(course, module))
        report(f"nbgrader autograde, {parts} at once", stock)
        expected, got = scores(copies), scores([course])
        if differences := expected.items() ^ got.items():
            sys.exit(f"The scores differ: {sorted(differences, key=str)}")
        print(
            f"    {stock.wall / ours.wall:.1f}x the time and {stock.cpu / ours.cpu:.1f}x the CPU, "
            f"for the same {len(got)} scores ({sum(map(bool, got.values()))} above 0)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("module")
    parser.add_argument("sizes", type=int, nargs="+", metavar="students")
    parser.add_argument("--scaling", action="store_true", help="do not run stock nbgrader")
    arguments = parser.parse_args()
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            run(Path(folder, "course"), arguments.module, size, arguments.scaling)


if __name__ == "__main__":
    main()
