"""Runs a graph for a view, on a loop of its own, so that the cell needs no `await`."""

import asyncio
import copy
import gc
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.store.base.batch import AsyncBatchedBaseStore

from course_utils.errors import CourseError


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


def start[T](work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


def finish[T](work: Coroutine[Any, Any, T]) -> T:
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
    if isinstance(graph.store, AsyncBatchedBaseStore):
        raise CourseError(
            f"A view cannot use {type(graph.store).__name__}, which only works on the notebook's "
            "own event loop. Compile the graph with that store's sync class."
        )
    graph = _with_sync_wrappers_in_threads(graph)
    return (
        graph.copy({"checkpointer": adopt_saver(graph.checkpointer)}) if has_saver(graph) else graph
    )


def adopt_saver(saver: Any, **changes: Any) -> Any:
    """A saver over the same data that works on the views' loop, with these attributes changed."""
    if isinstance(saver, InMemorySaver) and not changes:
        return saver
    saver = copy.copy(saver)
    vars(saver).update(changes)
    if not hasattr(saver, "loop"):
        _add_async_methods(saver)
    elif saver.loop is not _loop():
        # An async saver and its lock belong to the kernel's loop, which the cell is blocking.
        saver.loop, saver.lock = _loop(), asyncio.Lock()
    return saver


def _with_sync_wrappers_in_threads(graph: Pregel) -> Pregel:
    """An agent whose middleware has only `wrap_...` hooks works under `invoke`, but not `astream`.

    So the nodes that use such hooks run as they would under `invoke`, each in a thread.
    """
    nodes = dict(graph.nodes)
    for name, node in graph.nodes.items():
        work: Any = node.bound
        if isinstance(work, Pregel):
            work = _with_sync_wrappers_in_threads(work)
        elif _reaches_missing_hook(getattr(work, "_awrap_tool_call", getattr(work, "afunc", None))):
            work = copy.copy(work)
            work.afunc = partial(asyncio.to_thread, work.func)
        if work is not node.bound:
            nodes[name] = node.copy({"bound": work})
    return graph if nodes == graph.nodes else graph.copy({"nodes": nodes})


def _reaches_missing_hook(function: Any) -> bool:
    """An agent keeps its middleware in closures only, so that is where to look."""
    waiting, seen = [function], set()
    while waiting:
        found = waiting.pop()
        if isinstance(found, MethodType):
            if getattr(found, "__qualname__", "").startswith("AgentMiddleware.awrap_"):
                return True
        elif isinstance(found, FunctionType) and found not in seen:
            seen.add(found)
            waiting += gc.get_referents(*found.__closure__ or ())
    return False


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


def settings_of(graph: Pregel, config: RunnableConfig | None) -> dict[str, Any]:
    """What a run finds under "configurable", from `config` and from `graph.with_config`."""
    return merge_configs(graph.config, config).get("configurable", {})


def on_a_thread(graph: Pregel, config: RunnableConfig | None) -> RunnableConfig:
    """`config`, on a new thread unless it or the graph names one."""
    settings = {"thread_id": str(uuid4()), **settings_of(graph, config)}
    # A setting may also stand at the top of a config, where it would win.
    rest: Any = {key: value for key, value in (config or {}).items() if key not in settings}
    return rest | {"configurable": settings}


def at_newest(config: RunnableConfig, **settings: Any) -> RunnableConfig:
    """`config` with `settings`, and without the checkpoint that it may name."""
    old = config.get("configurable", {})
    kept = {key: value for key, value in old.items() if key != "checkpoint_id"}
    return {**config, "configurable": kept | settings}
