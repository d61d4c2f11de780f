"""Makes the unlucky order of events happen every time."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from typing import Any

# How long to wait for something that a right answer may be holding back, as with a lock.
_PATIENCE = 0.2
_IDLE_SHARE = 0.02  # of one core


class Meanwhile:
    """A second run, made in the middle of the first.

    Call it from a tool or a model that the first run uses. The first call runs `job` in another
    thread, and waits until that ends or is plainly blocked. Later calls do nothing.
    """

    def __init__(self, job: Callable[[], Any]) -> None:
        self._job, self._future = job, Future[Any]()
        self._unused = threading.Lock()

    def __call__(self) -> None:
        if self._unused.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()
            wait_while_busy(lambda seconds: bool(wait([self._future], seconds).done))

    def result(self) -> Any:
        """What the second run gave. It is run now if the first never reached this."""
        self()
        return self._future.result()

    def _work(self) -> None:
        try:
            self._future.set_result(self._job())
        except BaseException as error:
            self._future.set_exception(error)


class LastFirst:
    """Makes parallel jobs finish in reverse. Each calls this with its key just before it returns.

    Jobs that run one after another are not held for long. `order` is how they finished.
    """

    def __init__(self, keys: Sequence[Hashable]) -> None:
        self._keys = list(keys)
        self._finished = {key: threading.Event() for key in keys}
        self._is_serial = False
        self.order: list[Hashable] = []

    def __call__(self, key: Hashable) -> None:
        for following in self._keys[self._keys.index(key) + 1 :][:1]:
            if self._is_serial or not wait_while_busy(self._finished[following].wait):
                self._is_serial = True
            else:
                time.sleep(0.002)  # For that job to hand in its result.
        self.order.append(key)
        self._finished[key].set()


def wait_while_busy(happens_within: Callable[[float], bool]) -> bool:
    """Gives up only once this process is idle, so that a slow machine changes nothing."""
    for _ in range(10):
        used = time.process_time()
        if happens_within(_PATIENCE):
            return True
        if was_idle(used, _PATIENCE):
            break
    return False


def was_idle(used_before: float, seconds: float) -> bool:
    """Whether this process did next to nothing in the seconds since it had used that CPU time."""
    return time.process_time() - used_before < seconds * _IDLE_SHARE
