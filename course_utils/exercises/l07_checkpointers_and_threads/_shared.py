"""What this lesson's checks share."""

from typing import Any


def on(thread: str) -> Any:
    return {"configurable": {"thread_id": thread}}
