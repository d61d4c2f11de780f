"""Runs a graph for a view, on a loop of its own, so that the cell needs no `await`."""

import asyncio
import copy
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel

from course_utils.errors import CourseError

T = TypeVar("T")


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.SelectorEventLoop()  # psycopg refuses the loop that Windows has by default

    def serve() -> None:
        while True:
            # A node that raises one of these stops the loop, and every later view would hang.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, name="course views", daemon=True).start()
    return loop


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`. Interrupting the kernel stops it."""
    future = start(work)
    try:
        while not future.done():
            wait([future], timeout=0.2)  # on Windows an endless wait cannot be interrupted
        return future.result()
    finally:
        future.cancel()


def adopt(graph: Pregel) -> Pregel:
    """The same graph over the same checkpoints, fit to run asynchronously on the views' loop."""
    if not isinstance(graph, Pregel):
        raise CourseError(
            f"This view needs a compiled graph, but got {type(graph).__name__}. "
            "Pass what builder.compile() returns."
        )
    if isinstance(graph.checkpointer, InMemorySaver) or not has_saver(graph):
        return graph
    saver: Any = copy.copy(graph.checkpointer)
    if hasattr(saver, "loop"):
        # An async saver and its lock belong to the kernel's loop, which the cell is blocking.
        saver.loop, saver.lock = _loop(), asyncio.Lock()
    else:
        _add_async_methods(saver)
    return graph.copy({"checkpointer": saver})


def _add_async_methods(saver: Any) -> None:
    def in_thread(method: Any) -> Any:
        return lambda *args, **kwargs: asyncio.to_thread(method, *args, **kwargs)

    async def alist(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        for saved in await asyncio.to_thread(lambda: list(saver.list(*args, **kwargs))):
            yield saved

    saver.alist = alist
    for name in ("get_tuple", "put", "put_writes", "get_delta_channel_history"):
        setattr(saver, f"a{name}", in_thread(getattr(saver, name)))


def has_saver(graph: Pregel) -> bool:
    return isinstance(graph.checkpointer, BaseCheckpointSaver)


def on_a_thread(config: RunnableConfig | None) -> RunnableConfig:
    """`config`, on a new thread unless it names one."""
    config = config or {}
    return {**config, "configurable": {"thread_id": str(uuid4()), **config.get("configurable", {})}}
