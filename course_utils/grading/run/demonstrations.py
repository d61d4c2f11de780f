"""Finds the lesson's own statements that no answer, test or student's cell can depend on.

Most of a lesson demonstrates things, and running that again for each student changes no score.
"""

import re
from collections import defaultdict

from course_utils.grading.lesson import Lesson
from course_utils.notebook.cells import role
from course_utils.notebook.shapes import Cell
from course_utils.notebook.statements import Statement, statements_of

_CHECK_CALL = re.compile(r"""check\(\s*["']\w+["'],\s*[\w.]+,?\s*\)""")
_MOST_STATEMENTS = 1000  # The search is quadratic, so a longer notebook just runs whole.
# Code that uses one of these can reach any name.
_REFLECTION = {"eval", "exec", "globals", "locals", "vars", "get_ipython", "_"}


def is_demonstration(cell: Cell, lesson: Lesson) -> bool:
    return role(cell) is None and any(
        cell["id"] == it.get("id") and cell["source"] == it["source"] for it in lesson.cells
    )


def needless_statements(cells: list[Cell], lesson: Lesson) -> dict[str, set[int]]:
    """For each code cell's id, the numbers of the statements that need not run."""
    # An instructor's own test might look at anything, such as a file that a demonstration wrote.
    if not all(_CHECK_CALL.fullmatch(c["source"].strip()) for c in cells if role(c) == "test"):
        return {}
    places, statements, wanted = [], [], []
    for cell in cells:
        demonstration = is_demonstration(cell, lesson)
        for number, statement in enumerate(statements_of(cell["source"])):
            places.append((cell["id"], number))
            statements.append(statement)
            wanted.append(not demonstration or statement.is_opaque)
    if len(statements) > _MOST_STATEMENTS:
        return {}
    reach = _reach(statements)
    changeable = {n for n, statement in enumerate(statements) if not statement.is_definition}
    needed: set[int] = set()
    needless = defaultdict(set)
    for n in reversed(range(len(statements))):
        may_change_one = n in changeable and reach[n] & changeable & needed
        if wanted[n] or n in needed or may_change_one:
            needed |= reach[n]
        else:
            needless[places[n][0]].add(places[n][1])
    return dict(needless)


def _reach(statements: list[Statement]) -> list[set[int]]:
    """For each statement, the earlier ones that made or changed something it can get at."""
    makers: dict[str, set[int]] = defaultdict(set)
    reach: list[set[int]] = []
    for n, statement in enumerate(statements):
        found: set[int] = set()
        waiting = {maker for name in statement.reads for maker in makers[name]}
        while waiting:
            found.add(maker := waiting.pop())
            # A function looks its globals up when it is called, which may be now.
            late = (makers[name] for name in statements[maker].reads_when_called)
            waiting |= reach[maker].union(*late) - found
        called = (statements[maker].reads_when_called for maker in found)
        if _REFLECTION & statement.reads.union(*called):
            found = set(range(n))
        reach.append(found)
        for name in statement.reads:
            changeable = any(not statements[it].is_definition for it in makers[name])
            if name in statement.alters or (changeable and not statement.is_definition):
                makers[name].add(n)
        for name in statement.binds:
            makers[name] = {n} if statement.replaces else makers[name] | {n}
    return reach
