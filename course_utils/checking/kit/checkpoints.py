"""Fills a saver much faster than runs would."""

from collections.abc import Iterable
from typing import Any

from langgraph.checkpoint.base.id import uuid6

from course_utils.checking.kit.graphs import on_thread


def copy_latest(saver: Any, source: str, targets: Iterable[str]) -> None:
    """Saves the thread's latest checkpoint again, as the newest of each target thread."""
    saved = saver.get_tuple(on_thread(source))
    for target in targets:
        checkpoint = saved.checkpoint | {"id": str(uuid6())}
        saver.put(on_thread(target, checkpoint_ns=""), checkpoint, saved.metadata, {})
