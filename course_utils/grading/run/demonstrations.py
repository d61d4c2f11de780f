"""Which of the cells that their author tagged `demonstration` a first run skips."""

import re

from course_utils.grading.lesson import checked_exercise
from course_utils.notebook.cells import about_cell, is_demonstration, role
from course_utils.notebook.shapes import Cell
from course_utils.notebook.statements import names_bound, names_read, statements_of

# Code that uses one of these can reach any name.
_REFLECTION = {"eval", "exec", "globals", "locals", "vars", "dir", "In", "Out", "_"}


class Demonstrations:
    """CI shows that the reference answers need none. A student's code may."""

    def __init__(self, cells: list[Cell]) -> None:
        own = [it for it in cells if about_cell(it).get("by_student")]
        tagged = [it for it in cells if is_demonstration(it) and it not in own]
        shown = [statement for it in tagged for statement in statements_of(it["source"])]
        changed = {name for it in shown for name in it.binds | it.alters}
        used = {name for it in own for name in names_read(it["source"])}
        # An instructor's own test might look at anything, such as a file that was written.
        has_own_tests = not all(checked_exercise(it) for it in cells if role(it) == "test")
        made = {name for it in own for name in names_bound(it["source"])}
        needed = has_own_tests or (used | made) & changed or used & _REFLECTION
        self.skipped = set() if needed else {it["id"] for it in tagged}
        # A list or a store can be changed by any function that is given it.
        given = "\n".join(it["source"] for it in cells if it not in own)
        variables = set(re.findall(r"(?m)^([a-z_]\w*)(?::.*)? = (?!\w*_model\()", given))
        self.may_change_a_variable = any(it.reads & variables & used for it in shown)
