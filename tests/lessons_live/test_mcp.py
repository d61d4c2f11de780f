"""No part of lesson 19 asks another machine for anything, in the kernel or the server's process."""

import ast
import os
import subprocess
import sys

import pytest

from tests.lessons import lesson_path, names_bound, statements_of

pytestmark = pytest.mark.release

# Notes each attempt to use the network, and stops it before anything is sent.
WATCH = """
import sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        print("CALLED OUT", file=sys.__stderr__)
        raise ConnectionRefusedError

sys.addaudithook(watch)
"""
SERVE = "\nfastmcp.FastMCP('carrier').run()"


def calls_out(program, home):
    """Runs a stdio server, which ends at once because its input is empty."""
    environment = {it: value for it, value in os.environ.items() if not it.startswith("FASTMCP_")}
    done = subprocess.run(
        [sys.executable, "-c", WATCH + program],
        input="",
        env=environment | {"FASTMCP_HOME": str(home)},
        capture_output=True,
        text=True,
        check=True,
    )
    return "CALLED OUT" in done.stderr


def test_the_watch_sees_fastmcps_own_version_check(tmp_path):
    assert calls_out("import fastmcp" + SERVE, tmp_path)


@pytest.mark.parametrize("imports", ["fastmcp, course_utils", "course_utils, fastmcp"])
def test_a_server_in_a_notebook_checks_no_version(imports, tmp_path):
    assert not calls_out(f"import IPython, {imports}" + SERVE, tmp_path)


def test_the_lessons_stdio_server_checks_no_version(tmp_path):
    statements = statements_of(lesson_path("19"))
    [program] = [it.value for it in statements if "SERVER_PROGRAM" in names_bound(it)]
    assert not calls_out(ast.literal_eval(program), tmp_path)
