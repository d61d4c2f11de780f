"""Small changes to a reference answer, each of which a good check notices."""

import ast
from copy import deepcopy

_OPPOSITES = {
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.FloorDiv: [ast.Div],
}
_DROPPABLE = (ast.Expr, ast.AugAssign, ast.Assign, ast.If, ast.Raise, ast.Delete, ast.Return)
_DROPPABLE += (ast.Break, ast.Continue)


def _variants(node):
    """What `node` might have been, by a slip."""
    if isinstance(node, ast.Compare):
        for index, operator in enumerate(node.ops):
            for other in _OPPOSITES[type(operator)]:
                operators = [*node.ops[:index], other(), *node.ops[index + 1 :]]
                yield ast.Compare(node.left, operators, node.comparators)
    elif isinstance(node, ast.BoolOp):
        yield ast.BoolOp(_OPPOSITES[type(node.op)][0](), node.values)
    elif isinstance(node, ast.BinOp):
        for other in _OPPOSITES.get(type(node.op), []):
            yield ast.BinOp(node.left, other(), node.right)
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield node.operand
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield ast.Constant(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int):
        yield from (ast.Constant(node.value + 1), ast.Constant(node.value - 1))
    elif isinstance(node, ast.Call):
        for keyword in node.keywords:
            yield ast.Call(node.func, node.args, [k for k in node.keywords if k is not keyword])
    elif isinstance(node, _DROPPABLE) and not _is_docstring(node):
        yield ast.Pass()


def _is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _solution_lines(source):
    inside = False
    for number, line in enumerate(source.splitlines(), 1):
        inside = "### BEGIN SOLUTION" in line or (inside and "### END SOLUTION" not in line)
        if inside:
            yield number


def mutants(source):
    """Yields (a description such as "x < 3 => x <= 3", the changed source)."""
    tree, lines = ast.parse(source), set(_solution_lines(source))
    original = ast.unparse(tree).splitlines()
    for node in ast.walk(tree):
        if getattr(node, "lineno", None) not in lines:
            continue
        for variant in _variants(node):
            # deepcopy's memo puts the variant wherever it meets the node.
            changed = ast.unparse(deepcopy(tree, {id(node): variant}))
            pairs = zip(original, changed.splitlines(), strict=False)
            before, after = next(pair for pair in pairs if pair[0] != pair[1])
            yield f"{before.strip()} => {after.strip()}", changed
