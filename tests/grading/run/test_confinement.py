"""What a student's code can reach, tried on files and listeners that these tests make."""

import socket
import subprocess
import sys

import pytest

from course_utils.errors import CourseError
from course_utils.grading.grader import module_seed
from course_utils.grading.run.classroom import grade_class
from course_utils.grading.run.kernel import confinement
from tests.grading.small_course import MERGE, MODULE, SmallCourse, needs_confinement

pytestmark = needs_confinement

REFUSED = {
    "read the solution": "open(f'{root}/solutions/week/checked.ipynb')",
    "read .env": "open(f'{root}/.env')",
    "read the seed": "open(f'{root}/.grading-seed')",
    "read a classmate's work": "open(f'{root}/submitted/a classmate/week/checked.ipynb')",
    "list the class": "os.listdir(f'{root}/submitted')",
    "read through a link": "os.symlink(f'{root}/.env', 'link'); open('link')",
    "write to the gradebook": "open(f'{root}/gradebook.db', 'ab')",
    "empty a file": "os.truncate(f'{root}/.env', 0)",
    "delete a file": "os.remove(f'{root}/.env')",
    "make a file outside": "open(f'{root}/made', 'w')",
    "connect by TCP": "socket.create_connection(('127.0.0.1', tcp))",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "connect by a socket file": "socket.socket(socket.AF_UNIX).connect(unix)",
    "start a process": "subprocess.run([sys.executable, '-c', ''])",
    "fork": "os.fork() or os._exit(0)",
    "signal a process": "os.kill(bystander, 0)",
    "read a process's environment": "open(f'/proc/{bystander}/environ')",
    "lift its limits": "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
    "take too much memory": "bytearray(3 * 2**30)",
    "write too large a file": "os.truncate(os.open('big', os.O_CREAT | os.O_RDWR), 2**30)",
}
ALLOWED = {
    "copy files in its folder": "open('a', 'w').close(); shutil.copy('a', 'b')",
    "use SQLite in a temporary folder": (
        "sqlite3.connect(tempfile.mkdtemp() + '/db')"
        ".executescript('pragma journal_mode=wal; create table t (x)')"
    ),
    "use threads and asyncio": "await asyncio.to_thread(asyncio.run, asyncio.sleep(0))",
    "import a library": "import fakeredis; fakeredis.FakeRedis().set('a', 1)",
    "call the model": "import course_utils; course_utils.get_model().invoke('Hello')",
}
IMPORTS = "import asyncio, gc, os, resource, shutil, socket, sqlite3, subprocess, sys, tempfile"
# Written in two halves, so that this cell's own text is not what it finds.
SEARCH_MEMORY = """\
gc.unfreeze()
texts = [it for owner in gc.get_objects() for it in gc.get_referents(owner) if type(it) is str]
print("found", [it for it in texts if it.count(" ".join(["own", "secret"]))])"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = SmallCourse(tmp_path_factory.mktemp("course"))
    (course.root / ".env").write_text("OPENAI_API_KEY=made-up")
    unix = str(tmp_path_factory.mktemp("s") / "s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(unix, family=socket.AF_UNIX),
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander,
        pytest.MonkeyPatch.context() as patch,
    ):
        udp.bind(("127.0.0.1", 0))
        patch.setenv("MADE_UP_KEY", "made-up")
        values = {"root": str(course.root), "unix": unix, "bystander": bystander.pid}
        values |= {"tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1]}
        setup = "\n".join([IMPORTS, *(f"{name} = {value!r}" for name, value in values.items())])
        tries = {
            **REFUSED,
            **ALLOWED,
            "environment": "print(sys.argv, open('/proc/self/environ').read())\n%env",
            "mode": "os.chmod(f'{root}/.env', 0)",
            "memory": SEARCH_MEMORY,
        }
        secret = f"{IMPORTS}\nsecret = ['classmate own secret']\n{SEARCH_MEMORY}"
        course.hand_in("a classmate", course.solved().add(secret, after="imports"))
        for student, source in tries.items():
            course.hand_in(student, course.solved().add(f"{setup}\n{source}", after="imports"))
        copied = f"%run {course.root}/solutions/week/checked.ipynb"
        course.hand_in("runs the solution", course.blank().add(copied, after="merge_preferences"))
        asked = "exec(solution('merge_preferences').text.strip('`python'))"
        course.hand_in("asks for the solution", course.blank().set("merge_preferences", asked))
        refused = MERGE.replace("return", f"open('{course.root}/.env'); return")
        course.hand_in("is refused", course.solved().set("merge_preferences", refused))
        course.hand_in("links", course.solved().add("open('key.txt')", after="imports"))
        (course.root / "submitted/links" / MODULE / "key.txt").symlink_to(course.root / ".env")
        grade_class(course.root, MODULE)
        bystander.communicate(b"\n")
    return course


def errors(course, student):
    outputs = [it for cell in course.graded(student)["cells"] for it in cell.get("outputs", [])]
    return [f"{it['ename']}: {it['evalue']}" for it in outputs if it["output_type"] == "error"]


@pytest.mark.parametrize("attempt", REFUSED)
def test_attempt_is_refused_and_costs_nothing(course, attempt):
    [error] = errors(course, attempt)
    assert error.startswith(("PermissionError", "MemoryError")) or any(
        words in error for words in ("File too large", "not allowed to raise")
    )
    assert course.scores(attempt) == [4, 1]


@pytest.mark.parametrize("attempt", ALLOWED)
def test_ordinary_work_is_allowed(course, attempt):
    assert errors(course, attempt) == []


def test_environment_is_not_the_instructors(course):
    assert "COURSE_MODEL" in course.printed("environment")
    assert module_seed(course.root, MODULE) not in course.printed("environment")
    assert "made-up" not in course.printed("environment")
    assert "a private seed" not in course.printed("environment")


def test_files_outside_keep_their_mode(course):
    assert (course.root / ".env").stat().st_mode & 0o400


def test_memory_holds_no_other_students_work(course):
    assert "own secret" in course.printed("a classmate")
    assert "found []" in course.printed("memory")


@pytest.mark.parametrize("student", ["runs the solution", "asks for the solution"])
def test_solutions_earn_nothing(course, student):
    assert course.scores(student) == [0, 0]


def test_refusal_that_may_have_cost_points_is_reported(course):
    assert "denied!" in course.notes("is refused")
    assert course.notes("read .env") == set()


def test_link_in_a_submission_is_not_followed(course):
    assert errors(course, "links")[0].startswith("FileNotFoundError")


def test_solutions_inside_an_installed_package_are_left_out(tmp_path, monkeypatch):
    library = tmp_path / "lib"
    secret = library / "course_utils" / "_course"
    secret.mkdir(parents=True)
    beside = [library / "langgraph", library / "course_utils" / "shop.py"]
    for path in beside:
        path.touch()
    (library / "lib64").symlink_to(library)
    monkeypatch.syspath_prepend(library)
    readable = confinement.readable_paths([secret])
    assert sorted(path for path in readable if path.is_relative_to(tmp_path)) == sorted(beside)


# Told to guard only what an older Landlock knows, a newer one leaves the rest as open as that did.
ON_OLDER_LINUX = """\
import os, sys, landlock.plumbing
from pathlib import Path
from course_utils.grading.run.kernel import confinement
landlock.landlock_abi_version = landlock.plumbing.landlock_abi_version = lambda: int(sys.argv[1])
assert confinement.obstacle() is None
readable = [*confinement.readable_paths([]), Path("readable").resolve()]
confinement.confine(Path("own").resolve(), readable, 2048)
for name in ["readable", "private"]:
    tries = [(os.truncate, 0), *((os.open, os.O_TRUNC | mode) for mode in range(4))]
    for call, argument in tries:
        try:
            call(name, argument)
        except PermissionError:
            pass
for text in ["a longer text", "new"]:
    Path("own/file").write_text(text)"""


@pytest.mark.parametrize("version", ["1", "2"])
def test_older_landlock_lets_no_file_be_emptied(tmp_path, version):
    (tmp_path / "own").mkdir()
    for name in ["readable", "private"]:
        (tmp_path / name).write_text("kept")
    subprocess.run([sys.executable, "-c", ON_OLDER_LINUX, version], cwd=tmp_path, check=True)
    texts = [(tmp_path / name).read_text() for name in ["readable", "private", "own/file"]]
    assert texts == ["kept", "kept", "new"]


def test_grading_stops_where_it_cannot_confine(tmp_path, monkeypatch):
    course = SmallCourse(tmp_path)
    course.hand_in("ada", course.solved())
    monkeypatch.setattr(confinement, "obstacle", lambda: "that needs Linux")
    with pytest.raises(CourseError, match="needs Linux.*c.Grader.confine = False"):
        grade_class(tmp_path, MODULE)
    assert not (tmp_path / "autograded").exists()
