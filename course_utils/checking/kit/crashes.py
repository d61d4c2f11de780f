"""A database that a run loses at a chosen moment, as when its process is killed."""

from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver


class Crash(ConnectionError):
    pass


class FragileSaver(InMemorySaver):
    """Saves nothing, and raises `Crash`, while `is_down()` holds. `saves` counts its writes."""

    def __init__(self) -> None:
        super().__init__()
        self.saves = 0
        self.is_down: Callable[[], bool] = lambda: False

    def put(self, *args: Any, **kwargs: Any) -> Any:
        self._count_or_crash()
        return super().put(*args, **kwargs)

    def put_writes(self, *args: Any, **kwargs: Any) -> None:
        self._count_or_crash()
        super().put_writes(*args, **kwargs)

    def _count_or_crash(self) -> None:
        if self.is_down():
            raise Crash("The connection to the database was lost.")
        self.saves += 1
