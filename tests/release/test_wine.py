"""The student's side on Python for Windows. Wine is not real Windows."""

import os
import shutil
import subprocess

import pytest

from course_utils.paths import COURSE, PROGRAMS, lessons_in
from course_utils.student.points import read_progress, status_text
from tests.lessons import LESSONS, lesson_path
from tests.student.lesson_files import FIRST, cell, editing, result_output

pytestmark = pytest.mark.release

LGCOURSE = ("-c", "from course_utils.cli import main; main()")
# The lessons that use files, processes, sockets or the event loop's clock.
NEAR_THE_SYSTEM = ["08", "12", "16", "19", "23"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    for program in ("wine", "micromamba"):
        shutil.which(program) or pytest.skip(f"{program} is not installed")
    folder = tmp_path_factory.mktemp("wine")
    path = os.pathsep.join([PROGRAMS, *os.get_exec_path()])
    subprocess.run([COURSE / ".ci/build-wine", folder], env=os.environ | {"PATH": path}, check=True)

    def run(*arguments, cwd):
        done = subprocess.run([folder / "run", *arguments], cwd=cwd, capture_output=True)
        said = done.stdout.decode(errors="replace")
        assert done.returncode == 0, said
        return said

    yield run
    subprocess.run(["wineserver", "-k"], env=os.environ | {"WINEPREFIX": str(folder / "prefix")})
    shutil.rmtree(folder)


def test_start_status_and_doctor(python, tmp_path):
    work = tmp_path / "mön cours"
    assert "mön cours" in python(*LGCOURSE, "start", work.name, "--no-launch", cwd=tmp_path)
    assert [path.name for path in lessons_in(work)] == [path.name for path in LESSONS]
    with editing(work / FIRST) as notebook:
        for exercise in read_progress(work)[0].points:
            cell(notebook, f"{exercise}-check").outputs = [result_output(exercise, 4, "passed")]
    status = python(*LGCOURSE, "status", cwd=work)
    assert status.startswith("✓") and status.splitlines() == status_text(work).splitlines()
    assert "All is well." in python(*LGCOURSE, "doctor", cwd=work)


def test_the_lessons_print_what_is_stored(python):
    lessons = [lesson_path(number).relative_to(COURSE) for number in NEAR_THE_SYSTEM]
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", *lessons, cwd=COURSE)
