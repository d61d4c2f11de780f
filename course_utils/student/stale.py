"""Stops a check whose answer cell failed, since it would judge an older answer or none."""

import ast
from dataclasses import dataclass
from typing import Any

from IPython.core.error import InputRejected

from course_utils.notebook.statements import names_bound


class AnswerDidNotRun(InputRejected):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@dataclass
class _Run:
    names: set[str]  # what a cell was to define
    failure: str | None = None  # why it did not


class StaleAnswers(ast.NodeTransformer):
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._runs: list[_Run] = []
        self._before: dict[str, Any] = {}

    def install(self) -> None:
        self._shell.events.register("pre_run_cell", self._note_values)
        self._shell.events.register("post_run_cell", self._note_run)
        self._shell.ast_transformers.append(self)

    def _note_values(self, cell: Any) -> None:
        self._before = {name: self._shell.user_ns.get(name) for name in names_bound(cell.raw_cell)}

    def _note_run(self, result: Any) -> None:
        before, self._before = self._before, {}
        if result is None or isinstance(result.error_before_exec, AnswerDidNotRun):
            return
        # An answer cell's id is its exercise's, which tells even when the `def` is misspelt.
        names = {*before, result.info.cell_id} - {None}
        self._runs.append(_Run(names))
        if error := result.error_before_exec:
            self._runs.append(_Run(names, _describe(error)))
        elif error := result.error_in_exec:
            unchanged = {
                name for name, old in before.items() if self._shell.user_ns.get(name) is old
            }
            self._runs.append(_Run(unchanged, _describe(error)))

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        match cell.body:
            case [*above, ast.Expr(ast.Call(ast.Name("check"), [exercise, answer]))]:
                wanted = {it.id for it in ast.walk(answer) if isinstance(it, ast.Name)}
                if wanted & names_bound(ast.unparse(ast.Module(above, []))):
                    return cell  # The answer is in this very cell.
                wanted.add(getattr(exercise, "value", ""))
                last = next((run for run in reversed(self._runs) if run.names & wanted), None)
                if last and last.failure:
                    raise AnswerDidNotRun(last.failure)
        return cell


def _describe(error: BaseException) -> str:
    lines = ["○ Not checked, because the cell with your answer did not run to its end."]
    if isinstance(error, SyntaxError):
        lines.append(f"  {type(error).__name__} on line {error.lineno}: {error.msg}")
        lines.append(f"      {(error.text or '').strip()}")
    else:
        lines.append(f"  {type(error).__name__}: {error}")
    return "\n".join([*lines, "  Fix that, run the answer's cell again, then run this one."])
