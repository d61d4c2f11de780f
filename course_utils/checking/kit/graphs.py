"""Runs what an answer built, whether its nodes and tools are sync or async."""

import asyncio
import re
from typing import Any

from langgraph.errors import GraphRecursionError

from course_utils.checking import Wrong
from course_utils.checking.honesty import screen
from course_utils.checking.trial import NeedsAsync, current_trial

_ONLY_ASYNC = re.compile(
    "No synchronous function provided|does not support sync invocation"
    "|Synchronous implementation of .* is not available"
)


def on_thread(thread_id: str = "check", *, limit: int = 40, **configurable: Any) -> Any:
    """A run's config. The limit stops a graph that loops, long before the check's time is up."""
    return {"configurable": {"thread_id": thread_id, **configurable}, "recursion_limit": limit}


def run(runnable: Any, inputs: Any, config: Any = None, *, limit: int = 40, **options: Any) -> Any:
    """`invoke` a graph or a tool, from a sync judge.

    If a part of it turns out to be async, the whole case starts again and this uses `ainvoke`.
    """
    config = {"recursion_limit": limit, **(config or {})}
    if current_trial().is_async:
        return screen(asyncio.run(runnable.ainvoke(inputs, config, **options)))
    try:
        return screen(runnable.invoke(inputs, config, **options))
    except (TypeError, NotImplementedError) as error:
        if _ONLY_ASYNC.search(str(error)):
            raise NeedsAsync from error
        raise


async def arun(
    runnable: Any, inputs: Any, config: Any = None, *, limit: int = 40, **options: Any
) -> Any:
    """`run`, for an async judge."""
    config = {"recursion_limit": limit, **(config or {})}
    return screen(await runnable.ainvoke(inputs, config, **options))


def has_own_limit(graph: Any) -> bool:
    """Whether the graph sets a recursion limit, which the limit that `run` passes would hide."""
    return "recursion_limit" in (graph.config or {})


def expect_room(graph: Any, inputs: Any, *, given: str) -> None:
    """A long run, which `given` describes, must finish within the graph's own recursion limit.

    Only a real run can tell, since each answer needs its own number of steps. It is slow, so ask
    `has_own_limit` first.
    """
    if not has_own_limit(graph):
        return
    limit = graph.config["recursion_limit"]
    try:
        run(graph, inputs, on_thread("long run", limit=limit))
    except GraphRecursionError:
        why = (
            "The graph's own recursion_limit is too low. It ended a run that still had work to do."
        )
        raise Wrong(why, given=given, got=f"recursion_limit: {limit}") from None
