"""`lgcourse project`. A release test installs and serves what it writes."""

import tomllib

import nbformat
import pytest
from click.testing import CliRunner
from dotenv import dotenv_values

from course_utils.cli import main
from course_utils.paths import COURSE
from course_utils.student.project import TEMPLATE
from tests.lessons import lesson_path, student_path

SOLVED = lesson_path("24")


def project(notebook, folder):
    return CliRunner().invoke(main, ["project", str(notebook), str(folder)])


def edited(folder, *, stage_4="", cell=""):
    notebook = nbformat.read(SOLVED, 4)
    next(it for it in notebook.cells if it.id == "build_help_desk").source += stage_4
    notebook.cells.insert(3, nbformat.v4.new_code_cell(cell))
    nbformat.write(notebook, folder / SOLVED.name)
    return folder / SOLVED.name


def test_the_project_does_not_need_the_course(tmp_path):
    assert project(SOLVED, tmp_path / "Zoë's desk").exit_code == 0
    texts = {it.name: it.read_text("utf-8") for it in tmp_path.rglob("*") if it.is_file()}
    assert {"agent.py", "langgraph.json", "pyproject.toml", ".gitignore"} <= set(texts)
    assert [name for name, text in texts.items() if "course_utils" in text] == []


def test_each_project_gets_tokens_of_its_own(tmp_path):
    tokens = []
    for folder in (tmp_path / "one", tmp_path / "two"):
        project(SOLVED, folder)
        tokens += filter(None, dotenv_values(folder / ".env").values())
        assert (folder / ".env").stat().st_mode & 0o077 == 0
    assert len(set(tokens)) == 6


def test_a_second_run_replaces_nothing(tmp_path):
    project(SOLVED, tmp_path)
    (tmp_path / "desk" / "agent.py").write_bytes(b"# Mine \xff")
    before = {it: it.read_bytes() for it in tmp_path.rglob("*") if it.is_file()}
    (tmp_path / "talk.py").unlink()
    kept = [line for line in project(SOLVED, tmp_path).output.splitlines() if "Kept" in line]
    assert len(kept) == 1 and "agent.py" in kept[0]
    assert {it: it.read_bytes() for it in before} == before


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda _: student_path(SOLVED), "build_acting_desk is not written yet"),
        (lambda _: lesson_path("16"), "Is this the notebook of lesson 24?"),
        (lambda at: at / "lost.ipynb", "cannot be read"),
        (lambda at: edited(at, stage_4="\nhelp_me()", cell="def help_me(): ..."), "uses help_me"),
        (lambda at: edited(at, stage_4="\nimport course_utils.shop"), "cannot use the course"),
    ],
)
def test_a_notebook_that_is_not_ready_writes_nothing(make, said, tmp_path):
    result = project(make(tmp_path), tmp_path / "desk")
    assert result.exit_code == 1 and said in result.output
    assert not (tmp_path / "desk").exists()


def test_a_file_in_the_folders_place_is_named(tmp_path):
    (tmp_path / "desk").touch()
    assert "cannot be written" in project(SOLVED, tmp_path / "desk").output


def test_the_project_has_the_courses_pins():
    def pins(folder):
        settings = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        lines = sum(settings["optional-dependencies"].values(), settings["dependencies"])
        return {line.replace("[mcp]", "") for line in lines if "==" in line}

    assert pins(TEMPLATE) < pins(COURSE)
    [server] = [line for line in pins(COURSE) if line.startswith("langgraph-cli")]
    for path in (TEMPLATE / "serve.py", lesson_path("23")):
        assert server in path.read_text(encoding="utf-8")
