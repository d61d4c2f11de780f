import argparse
import ast
import dis
import inspect
from types import CodeType

import pytest

from course_utils.notebook.bytecode import steps_of
from tests.lessons import cells_of, lesson_path

SOURCES = {
    "lesson": "\n".join(
        it["source"] for it in cells_of(lesson_path("16")) if it["cell_type"] == "code"
    ),
    "library": inspect.getsource(argparse),
    "many names": "def outer(a):\n"
    + "".join(f" v{n} = g{n}.x{n} = lambda: (a, v{n})\n" for n in range(300)),
    "rare steps": "del a\nclass B[T]:\n c: D\ndef e():\n global f\n f = 1",
}
NAMED = {"LOAD_GLOBAL", "LOAD_ATTR", "LOAD_DEREF", "LOAD_NAME", "STORE_NAME", "STORE_GLOBAL"}
NAMED |= {"DELETE_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}


@pytest.mark.parametrize("kind", SOURCES)
def test_steps_are_those_that_dis_gives(kind):
    scopes = [compile(SOURCES[kind], "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)]
    for code in scopes:
        scopes += [it for it in code.co_consts if isinstance(it, CodeType)]
        assert steps_of(code) == [
            (it.opname, it.argval if it.opname in NAMED else "")
            for it in dis.get_instructions(code)
        ]
