"""The student's side on Python for Windows. Wine is not real Windows."""

import os
import shutil
import subprocess

import pytest

from course_utils.paths import COURSE, PROGRAMS, lessons_in
from course_utils.student.points import status_text
from tests.lessons import LESSONS

pytestmark = pytest.mark.release

LGCOURSE = ("-c", "from course_utils.cli import main; main()")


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
    assert "0 notebooks added, 0 updated" in python(*LGCOURSE, "start", "--no-launch", cwd=work)
    status = python(*LGCOURSE, "status", cwd=work)
    assert "○" in status and status.splitlines() == status_text(work).splitlines()
    assert "All is well." in python(*LGCOURSE, "doctor", cwd=work)


def test_the_lessons_print_what_is_stored(python):
    python("-m", "pytest", "-q", "-n", "2", "-p", "no:cacheprovider", "solutions", cwd=COURSE)
