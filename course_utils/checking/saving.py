"""During a check, a run saves to an `InMemorySaver` at once, and not from a second thread.

It is an order that LangGraph may always take. So a result cannot depend on which thread is first,
and a run does not spend a fifth of its time on starting threads.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel._executor import BackgroundExecutor

_submit: Any = BackgroundExecutor.submit
_SAVING = ("put_writes", "_put_checkpoint_after_previous")


def saving_at_once() -> AbstractContextManager[Any]:
    return patch.object(BackgroundExecutor, "submit", _save_or_submit)


def _save_or_submit(executor: Any, work: Callable[..., Any], *args: Any, **options: Any) -> Any:
    owner = getattr(work, "__self__", None)  # The saver, or the run that has it.
    saver = getattr(owner, "checkpointer", owner)
    if type(saver) is not InMemorySaver or work.__name__ not in _SAVING:
        return _submit(executor, work, *args, **options)
    done = Future[Any]()
    try:
        done.set_result(work(*args, **options))
    except Exception as error:
        done.set_exception(error)
        executor.tasks[done] = (False, True)  # Raised when the run ends, as from a thread.
    return done
