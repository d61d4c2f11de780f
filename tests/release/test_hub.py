"""A term on a JupyterHub: an instructor and two students, each with a Unix account."""

import csv
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect, sync_playwright

from course_utils.notebook.cells import grade_id
from tests.grading.small_course import answer, grade_cell
from tests.lessons import LESSONS, TASKS
from tests.release.hub import PATIENCE, jupyterhub

pytestmark = pytest.mark.release

MODULE, LESSON = "1_state", LESSONS[0].stem
WORK = f"langgraph-course/{MODULE}/{LESSON}.ipynb"
ASSIGNMENT = {"course_id": "langgraph", "assignment_id": MODULE}
FIRST = next(task for task in TASKS if task.lesson == LESSONS[0])
HIDDEN = "### BEGIN HIDDEN TESTS\nassert shipping(4040) == 0, '4040 is free'\n### END HIDDEN TESTS"
CAN_READ = """
import os, sys
for path in sys.argv[1:]:
    try:
        os.listdir(path) if os.path.isdir(path) else open(path).close()
        print(path)
    except PermissionError:
        pass
"""


def set_up_the_course(hub):
    teacher = hub.teacher
    teacher.run("lgcourse", "init", "my-course")
    config = (teacher.home / "my-course/nbgrader_config.py").read_text().splitlines()
    config[-1] = f'c.Exchange.root = "{hub.exchange}"'
    teacher.write("my-course/nbgrader_config.py", "\n".join(config))
    teacher.write(*hub.file_from_guide("nbgrader_config.py"))

    solved = f"my-course/solutions/{MODULE}/{LESSON}.ipynb"
    notebook = nbformat.read(teacher.home / solved, as_version=4)
    notebook.cells += [
        answer("shipping", "def shipping(subtotal):", "    return 0 if subtotal >= 40 else 5"),
        grade_cell("shipping-check", f"assert shipping(10) == 5\n{HIDDEN}", 2),
    ]
    teacher.write(solved, nbformat.writes(notebook))
    teacher.run("nbgrader", "generate_assignment", MODULE, "--force", cwd="my-course")
    teacher.run("nbgrader", "release_assignment", MODULE, cwd="my-course")


def write_answers(student, answers, *more_cells):
    model = student.request("GET", f"api/contents/{WORK}").json()
    cells = model["content"]["cells"]
    assert answers.keys() <= set(map(grade_id, cells))
    for cell in cells:
        cell["source"] = answers.get(grade_id(cell), cell["source"])
    cells += more_cells
    student.request("PUT", f"api/contents/{WORK}", json=model).raise_for_status()


def press(student, button):
    """As in JupyterLab's Assignment List. Returns the module's entry there."""
    reply = student.request("POST", f"assignments/{button}", data=ASSIGNMENT).json()
    assert reply["success"], reply["value"]
    return reply["value"][0]


def look_as_the_instructor(hub):
    """Log in, and follow the links of the class report and of a feedback page in JupyterLab."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        options = {"executable_path": chromium, "args": ["--disable-background-networking"]}
        page = playwright.chromium.launch(**options).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{hub.url}/hub/login")
        page.get_by_label("Username").fill(hub.teacher.name)
        page.get_by_label("Password").fill(hub.teacher.password)
        page.keyboard.press("Enter")
        page.wait_for_url("**/lab**")
        for path, link, target in [
            (f"reports/{MODULE}.html", "to look at", "h2:has(#looks)"),
            (f"feedback/{hub.bo.name}/{MODULE}/{LESSON}.html", "shipping", ":focus + section"),
        ]:
            page.goto(f"{hub.url}/user/{hub.teacher.name}/lab/tree/my-course/{path}?reset")
            frame = page.frame_locator(".jp-HTMLViewer:visible iframe")
            frame.get_by_role("link", name=link, exact=True).click()
            expect(frame.locator(target)).to_be_in_viewport(timeout=30_000)


def test_a_term(repository):
    with jupyterhub(repository) as hub:
        teacher, ana, bo = hub.teacher, hub.ana, hub.bo
        course = teacher.home / "my-course"
        for student in (ana, bo):
            student.start_server()
            student.run("lgcourse", "start", "--no-launch")
        write_answers(ana, {FIRST.id: FIRST.reference})  # Before anything is released.
        set_up_the_course(hub)
        teacher.start_server()

        for student in (ana, bo):
            listed = student.request("GET", "assignments?course_id=langgraph").json()["value"]
            assert [it["status"] for it in listed] == ["released"]
            assert press(student, "fetch")["status"] == "fetched"
            student.run("lgcourse", "start", "--no-launch")
        write_answers(ana, {"shipping": "def shipping(n):\n    return 5 * (n < 40)"})
        write_answers(bo, {"shipping": "def shipping(n):\n    return 5"}, new_code_cell("%env"))
        press(ana, "submit")
        bo.run("nbgrader", "submit", MODULE)

        teacher.run("nbgrader", "collect", MODULE, "--update", cwd="my-course")
        teacher.run("mkdir", "-p", "download/cy")
        teacher.run("cp", f"my-course/notebooks/{MODULE}/{LESSON}.ipynb", "download/cy")
        teacher.run("lgcourse", "import", MODULE, "../download", cwd="my-course")
        teacher.run("lgcourse", "grade", MODULE, cwd="my-course")
        with (course / f"reports/{MODULE}.csv").open(encoding="utf-8-sig") as file:
            scores = {row["student"]: float(row["score"]) for row in csv.DictReader(file)}
        first_points = FIRST.check_cell["metadata"]["nbgrader"]["points"]
        assert scores == {ana.name: first_points + 2, bo.name: 0, "cy": 0}

        formgrader = f"formgrader/api/assignment/{MODULE}"
        refused = teacher.request("POST", f"{formgrader}/cy/release_feedback").json()
        assert "did not come through the exchange" in refused["log"] and "error" not in refused
        assert teacher.request("POST", f"{formgrader}/release_feedback").json()["success"]
        for student, other in [(ana, bo), (bo, ana)]:
            press(student, "fetch_feedback")
            (page,) = student.home.glob(f"langgraph-course/{MODULE}/feedback/*/{LESSON}.html")
            feedback = page.read_text(encoding="utf-8")
            assert f"Feedback for {student.name}" in feedback
            assert not [it for it in (other.name, "4040", "LGCOURSE_SEED") if it in feedback]

            # Names in the exchange's two closed folders are random, so listing them is the way in.
            closed = [hub.exchange / "langgraph/inbound", hub.exchange / "langgraph/feedback"]
            closed += [other.home / WORK, course / "gradebook.db", course / ".grading-seed"]
            closed += [course / f"submitted/{other.name}/{MODULE}/{LESSON}.ipynb"]
            assert all(path.exists() for path in closed)
            assert student.run("python", "-c", CAN_READ, *closed, page).splitlines() == [str(page)]
            for owner in (other, teacher):
                assert student.request("GET", "api/contents", of=owner).status_code == 403

        look_as_the_instructor(hub)
