"""Runs cells as Jupyter does: IPython's syntax and `display`, inside a running event loop.

It does not go through IPython's `run_cell`, where a cell can install hooks that change later cells.
"""

import ast
import inspect
import io
import os
import sys
import time
import traceback
from base64 import b64encode
from collections.abc import Awaitable, Callable, Container
from typing import Any, cast

from IPython.core.compilerop import CachingCompiler
from IPython.core.displaypub import DisplayPublisher
from IPython.core.formatters import DisplayFormatter
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from course_utils.checking import CheckResult, runner
from course_utils.grading.run.kernel.originals import Originals
from course_utils.notebook.shapes import Output
from course_utils.student import asking

_MOST_CHARACTERS = 20_000
_MOST_IMAGE_CHARACTERS = 500_000
# Kernels share the cores, and an answer that was in time at home must be in time here.
_PATIENCE = 2


class _Outputs:
    """One cell's outputs, up to the limits. Only text and images, as HTML could hold a script."""

    def __init__(self) -> None:
        self.take()

    def take(self) -> list[Output]:
        taken: list[Output] = getattr(self, "_items", [])
        self._items: list[Output] = []
        self._text_left, self._image_left = _MOST_CHARACTERS, _MOST_IMAGE_CHARACTERS
        return taken

    def _cut(self, text: str) -> str:
        left, self._text_left = self._text_left, self._text_left - len(text)
        if left < 0:
            return ""
        return text if len(text) <= left else text[:left] + "\n[The rest of the output is cut.]\n"

    def print(self, text: str) -> None:
        # All of it is stdout, because nbgrader takes anything on stderr for a failed test.
        if text := self._cut(text):
            if not self._items or self._items[-1]["output_type"] != "stream":
                self._items.append({"output_type": "stream", "name": "stdout", "text": ""})
            self._items[-1]["text"] += text

    def show(self, bundle: dict[str, Any]) -> None:
        data = {"text/plain": self._cut(str(bundle.get("text/plain", "")))}
        if image := bundle.get("image/png"):
            image = b64encode(image).decode() if isinstance(image, bytes) else str(image)
            self._image_left -= len(image)
            if self._image_left >= 0:
                data["image/png"] = image
        if any(data.values()):
            self._items.append({"output_type": "display_data", "data": data, "metadata": {}})


_outputs = _Outputs()


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        _outputs.print(text)
        return len(text)


class _Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        _outputs.show(data)

    def clear_output(self, wait: bool = False) -> None:
        pass


class _IPython(InteractiveShell):
    def system(self, command: str) -> None:
        print(f"Not run while grading: {command}")

    def ask_exit(self) -> None:
        print("exit() does nothing while grading.")

    def enable_gui(self, gui: Any = None) -> None:
        pass


class Shell:
    def __init__(self) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        self._ipython: Any = _IPython.instance(config=config, display_pub_class=_Publisher)
        self._formatter = cast(DisplayFormatter, self._ipython.display_formatter)
        self._formatter.active_types = ["text/plain", "image/png"]
        # Otherwise a bare graph draws itself, which is slow and can mean calling a web service.
        self._formatter.mimebundle_formatter.enabled = False
        self._ipython.builtin_trap.activate()
        self._names = self._ipython.user_ns
        self._transform = TransformerManager().transform_cell
        self._compiler: Any = CachingCompiler()
        self._compiler.flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._seed = os.environ["LGCOURSE_SEED"]
        self._count = 0

    def begin(self) -> None:
        """Call when everything is imported, just before the first cell."""
        sys.stdout, sys.stderr = _Stream(), _Stream()
        self._originals = Originals()

    async def run(
        self,
        source: str,
        skip: Container[int],
        is_test: bool,
        slowdown: float,
        announce: Callable[[int], None],
    ) -> dict[str, Any]:
        """Run all but the `skip` statements, calling `announce` with each one's number first."""
        reply: dict[str, Any] = {}
        evaluation = self._evaluate(source, skip, announce)
        try:
            if is_test:
                await self._test(evaluation, slowdown, reply)
            else:
                if (value := await evaluation) is not None:
                    self._names["_"] = value
                    _outputs.show(self._formatter.format(value)[0])
                self._ipython.events.trigger("post_execute")  # Matplotlib shows its figures here.
        except BaseException as error:
            reply["error"] = _describe(error)
        return {**reply, "outputs": _outputs.take()}

    async def _test(
        self, evaluation: Awaitable[Any], slowdown: float, reply: dict[str, Any]
    ) -> None:
        """Run a test with the checking code, the seed and the name `check` as they should be."""
        reply["undone"] = self._originals.restore()
        os.environ["LGCOURSE_SEED"] = self._seed
        runner.SECONDS_PER_CASE *= _PATIENCE * slowdown
        runner.SECONDS_PER_CHECK *= _PATIENCE * slowdown
        slow_after = time.monotonic() + runner.SECONDS_PER_CASE
        students_check = self._names.get("check", asking.check)
        self._names["check"] = asking.check
        try:
            value = await evaluation
        finally:
            self._names["check"] = students_check
            reply["tampered"] = self._originals.restore()
        if type(value) is CheckResult:
            reply["result"] = value._repr_mimebundle_()
            reply["slow"] = time.monotonic() > slow_after
        elif value is not None:
            reply["result"] = {"text/plain": repr(value)[:_MOST_CHARACTERS]}

    async def _evaluate(
        self, source: str, skip: Container[int], announce: Callable[[int], None]
    ) -> Any:
        self._count += 1
        python = self._transform(source)
        filename = self._compiler.cache(python, self._count)
        statements = self._compiler.ast_parse(python, filename).body
        value = None
        for number, statement in enumerate(statements):
            if number in skip:
                continue
            announce(number)
            if statement is statements[-1] and isinstance(statement, ast.Expr):
                code = self._compiler(ast.Expression(statement.value), filename, "eval")
            else:
                code = self._compiler(ast.Module([statement], []), filename, "exec")
            value = eval(code, self._names)
            if code.co_flags & inspect.CO_COROUTINE:
                value = await value
        return None if python.rstrip().endswith(";") else value


def _describe(error: BaseException) -> Output:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith("<ipython-input")][-10:]
    lines = [f"line {frame.lineno}, in {frame.name}: {frame.line}" for frame in own]
    lines += traceback.format_exception_only(error)[-5:]
    return {
        "output_type": "error",
        "ename": type(error).__name__,
        "evalue": lines[-1].partition(": ")[2].strip()[:1000],
        "traceback": [line.rstrip()[:1000] for line in lines],
    }
