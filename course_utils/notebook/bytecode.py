"""What `dis.get_instructions` tells about names, in a small part of its time."""

import dis
from itertools import batched
from types import CodeType
from typing import NamedTuple

# How many of the argument's low bits are flags, for each step whose name is looked up.
_FLAG_BITS = {
    "LOAD_GLOBAL": 1,
    "LOAD_ATTR": 1,
    "LOAD_NAME": 0,
    "LOAD_FROM_DICT_OR_GLOBALS": 0,
    "STORE_NAME": 0,
    "STORE_GLOBAL": 0,
    "DELETE_NAME": 0,
}


class Step(NamedTuple):
    opname: str
    argval: str = ""


_NAMELESS = list(map(Step, dis.opname))


def steps_of(code: CodeType) -> list[Step]:
    cells = [it for it in code.co_cellvars if it not in code.co_varnames]
    variables = [*code.co_varnames, *cells, *code.co_freevars]
    steps, argument = [], 0
    for opcode, low_byte in batched(code.co_code, 2, strict=True):
        if opcode:  # 0 is the interpreter's own cache.
            step, argument = _NAMELESS[opcode], argument | low_byte
            if step.opname in _FLAG_BITS:
                step = Step(step.opname, code.co_names[argument >> _FLAG_BITS[step.opname]])
            elif step.opname == "LOAD_DEREF":
                step = Step(step.opname, variables[argument])
            steps.append(step)
            argument = argument << 8 if opcode == dis.EXTENDED_ARG else 0
    return steps
