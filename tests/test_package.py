"""The package's shape: its public names, its dependencies, and which way its imports run."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import course_utils
from course_utils.paths import COURSE, PACKAGE
from tests.lessons import LESSONS, statements_of

SOURCES = [path for path in PACKAGE.rglob("*.py") if "project_template" not in path.parts]


def imported(*trees):
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def imported_by(path):
    return set(imported(ast.parse(path.read_text(encoding="utf-8"))))


def test_completion_and_type_checkers_see_the_same_names():
    tree = ast.parse((PACKAGE / "__init__.py").read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert "check" in typed
    assert typed == set(course_utils.__all__) <= set(dir(course_utils))
    assert all(callable(getattr(course_utils, name)) for name in typed)


@pytest.mark.release
def test_a_type_checker_refuses_a_wrong_call():
    program = "from course_utils import check, no_such\ncheck(1, 2, 3).no_such"
    command = [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=silent", "-c"]
    said = subprocess.run([*command, program], cwd=COURSE, capture_output=True, text=True).stdout
    assert 'Module "course_utils" has no attribute "no_such"' in said
    assert "Too many arguments" in said and '"CheckResult" has no attribute' in said
    assert (PACKAGE / "py.typed").exists()


def test_every_imported_package_is_declared():
    project = tomllib.loads((COURSE / "pyproject.toml").read_text())["project"]
    listed = project["dependencies"] + project["optional-dependencies"]["embeddings"]
    declared = {canonicalize_name(Requirement(line).name) for line in listed}
    modules = set().union(*map(imported_by, SOURCES))
    modules.update(*(imported(*statements_of(lesson)) for lesson in LESSONS))
    makers = packages_distributions()
    tops = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    assert {
        top
        for top in tops - {"course_utils"}
        if not declared.intersection(map(canonicalize_name, [top, *makers.get(top, ())]))
    } == set()


def test_no_lessons_checks_import_another_lessons():
    for path in PACKAGE.glob("exercises/l*/*.py"):
        lessons = re.findall(r"exercises\.(l\d\w+)", " ".join(imported_by(path)))
        assert set(lessons) <= {path.parent.name}, path


@pytest.mark.parametrize(
    ("part", "forbidden"),
    [
        ("notebook", "checking exercises student display grading authoring model"),
        ("model", "checking exercises student display grading authoring"),
        ("checking", "exercises student grading authoring"),
        ("exercises", "student grading authoring"),
        ("student", "grading authoring"),
        ("display", "exercises grading authoring"),
        ("grading", "authoring"),
    ],
)
def test_imports_run_one_way(part, forbidden):
    above = tuple(f"course_utils.{name}" for name in forbidden.split())
    for path in (PACKAGE / part).rglob("*.py"):
        assert not [name for name in imported_by(path) if name.startswith(above)], path
