"""What this lesson's checks share."""

from typing import Any


def on_thread(thread_id: str) -> Any:
    return {"configurable": {"thread_id": thread_id}}
