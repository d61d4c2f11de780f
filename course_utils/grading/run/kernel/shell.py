"""Runs cells as Jupyter does: IPython's syntax and `display`, inside a running event loop.

It does not go through IPython's `run_cell`, where a cell can install hooks that change later cells.
"""

import ast
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NoReturn, cast

from IPython.core.compilerop import CachingCompiler
from IPython.core.formatters import DisplayFormatter
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from course_utils.checking import CheckResult
from course_utils.grading.run.kernel.judge import Judge
from course_utils.grading.run.kernel.messages import Raised, Reply, Request, may_work_at_home
from course_utils.grading.run.kernel.outputs import MOST_CHARACTERS, Publisher, Stream, outputs

Announce = Callable[[int], None]
_MOST_ERRORS = 10


class _IPython(InteractiveShell):
    def system(self, command: str) -> None:
        print(f"Not run while grading: {command}")

    def getoutput(self, cmd: str, *_: Any, **__: Any) -> NoReturn:
        raise OSError(f"Not run while grading: {cmd}")

    def ask_exit(self) -> None:
        print("exit() does nothing while grading.")

    def enable_gui(self, gui: Any = None) -> None:
        pass


class Shell:
    def __init__(self) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        self._ipython: Any = _IPython.instance(config=config, display_pub_class=Publisher)
        self._formatter = cast(DisplayFormatter, self._ipython.display_formatter)
        self._formatter.active_types = ["text/plain", "image/png"]
        # Otherwise a bare graph draws itself, which is slow and can mean calling a web service.
        self._formatter.mimebundle_formatter.enabled = False
        self._ipython.builtin_trap.activate()
        self._names = self._ipython.user_ns
        self._transform = TransformerManager().transform_cell
        self._compiler: Any = CachingCompiler()
        self._compiler.flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._count = 0
        self._made_at_home: set[str] = set()  # by statements that may work only there

    def begin(self, judge: Judge) -> None:
        """Call when everything is imported, just before the first cell."""
        sys.stdout, sys.stderr = Stream(), Stream()
        self._judge = judge

    async def run(self, request: Request, announce: Announce) -> Reply:
        reply = Reply(outputs=[], raised=[], judgements={}, undone=[], tampered=[])
        self._judge.reply = reply
        try:
            if request["is_test"]:
                await self._test(request, reply, announce)
            else:
                self._show(await self._evaluate(request, reply, announce))
        except BaseException as error:
            reply["raised"].append(self._describe(error, is_last=True))
        reply["outputs"] = outputs.take()
        del reply["raised"][_MOST_ERRORS:]
        return reply

    def _show(self, value: Any) -> None:
        if value is not None:
            self._names["_"] = self._names[f"_{self._count}"] = value
            self._ipython.history_manager.output_hist[self._count] = value
            outputs.show(self._formatter.format(value)[0])
        self._ipython.events.trigger("post_execute")  # Matplotlib shows its figures here.

    async def _test(self, request: Request, reply: Reply, announce: Announce) -> None:
        """Run a test with the checking code and the name `check` as they should be."""
        if not request["source"].startswith("check("):  # which does this itself
            reply["undone"] += self._judge.restore()
        students_check = self._names.get("check", self._judge.check)
        self._names["check"] = self._judge.check
        try:
            value = await self._evaluate(request, reply, announce)
        finally:
            self._names["check"] = students_check
        if type(value) is CheckResult:
            reply["judgement"] = self._judge.judgement_of(value)
        elif value is not None:
            reply["text"] = repr(value)[:MOST_CHARACTERS]
            # Also NumPy's numbers, whose text is no number to nbgrader.
            if hasattr(value, "__float__"):
                with suppress(TypeError, ValueError):
                    reply["number"] = float(value)

    async def _evaluate(self, request: Request, reply: Reply, announce: Announce) -> Any:
        self._count += 1
        python = self._transform(request["source"])
        visible = request["visible_source"]
        self._ipython.history_manager.store_inputs(self._count, visible, visible)
        filename = self._compiler.cache(python, self._count)
        statements = list(_statements(self._compiler.ast_parse(python, filename)))
        value = None
        for statement in statements:
            if statement.lineno in request["skipped_lines"]:
                continue
            announce(statement.lineno)
            is_last = statement is statements[-1]
            if is_last and isinstance(statement, ast.Expr):
                code = self._compiler(ast.Expression(statement.value), filename, "eval")
            else:
                code = self._compiler(ast.Module([statement], []), filename, "exec")
            try:
                value = eval(code, self._names)
                if code.co_flags & inspect.CO_COROUTINE:
                    value = await value
            except BaseException as error:
                value = None
                reply["raised"].append(raised := self._describe(error, is_last))
                if request["is_test"] or type(error).__name__ in request["errors_at_home"]:
                    break
                if raised["may_work_at_home"]:
                    self._made_at_home.update(code.co_names)
                elif not request["past_any_error"]:
                    break
        return None if python.rstrip().endswith(";") else value

    def _describe(self, error: BaseException, is_last: bool) -> Raised:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith("<ipython-input")]
        lines = [f"line {it.lineno}, in {it.name}: {it.line}" for it in own[:1] + own[1:][-9:]]
        name = type(error).__name__
        message = str(traceback.TracebackException(type(error), error, None, compact=True))
        if isinstance(error, SyntaxError):
            message = f"{error.msg}, on line {error.lineno}"
        follows = isinstance(error, NameError) and error.name in self._made_at_home
        where = lines[-1] if lines else ""
        lines += traceback.format_exception_only(error)[-5:]
        return Raised(
            output={
                "output_type": "error",
                "ename": name[:100],
                "evalue": message[:1000],
                "traceback": [line.rstrip()[:1000] for line in lines],
            },
            may_work_at_home=follows or may_work_at_home(f"{name}: {message}", where),
            is_last=is_last,
        )


def _statements(cell: ast.Module) -> Iterator[ast.stmt]:
    """`import a, b` is two, so that b does not depend on a."""
    for statement in cell.body:
        if isinstance(statement, ast.Import):
            yield from (ast.copy_location(ast.Import([it]), statement) for it in statement.names)
        else:
            yield statement
