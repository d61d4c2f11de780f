import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from random import Random
from types import CodeType, FrameType
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect
from course_utils.checking.kit.conditions import BLOCKS, PADDING, dressed
from course_utils.checking.kit.faults import outages
from course_utils.checking.kit.graphs import on_thread
from course_utils.checking.kit.timing import Meanwhile, wait_while_busy
from course_utils.checking.reach import is_learners

make_sender = Exercise(
    "make_sender",
    hints=[
        "Keep a dict from thread id to lock. Make it in `make_sender`, outside `send`, so that "
        "every call sees the same one.",
        "If `acquire(blocking=False)` fails, return `BUSY` without releasing: the lock is someone "
        "else's. If it succeeds, run the graph in `try` and release in `finally`.",
    ],
    errors={
        "release unlocked lock": "A refused call released the lock, which belonged to the run in "
        "progress.",
    },
)

_BUSY = "One moment, I am still answering your last message."
_IDLE_WAITS = 4  # Just under a second in all, and longer on a busy machine.


class _Stopped(BaseException):
    """Like KeyboardInterrupt, it gets past `except Exception`."""


def _in_a_worker(job: Callable[[], Any]) -> Future[Any]:
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    # A daemon, since a wrong answer may leave it waiting for ever.
    threading.Thread(target=work, daemon=True).start()
    return outcome


class _Desk:
    """The learner's `send`, over a graph that can take other calls in the middle of a run."""

    def __init__(self, answer: Answer) -> None:
        self.during_next_run: Callable[[], None] = lambda: None
        self.during_each_run: Callable[[str], None] = lambda text: None
        self.opening = "Noted"
        builder = StateGraph(MessagesState).add_node("reply", self._reply)
        self.graph = builder.add_edge(START, "reply").compile(checkpointer=InMemorySaver())
        self.send = answer(self.graph)
        if not callable(self.send):
            raise Wrong("make_sender must return the function send.", got=describe(self.send))

    def _reply(self, state: MessagesState) -> dict[str, Any]:
        event, self.during_next_run = self.during_next_run, lambda: None
        event()
        self.during_each_run(text := state["messages"][-1].text)
        return {"messages": dressed([AIMessage("Wait."), AIMessage(f"{self.opening}: {text}")])}

    def replies_during_a_run(self, thread_id: str, other_ids: list[str]) -> list[Any]:
        replies: list[Future[Any]] = []

        def interject() -> None:
            replies.extend(self._send_from_a_worker(other) for other in other_ids)

        self.during_next_run = interject
        self.expect_reply(thread_id, "first", "The run that came first must get its reply.")
        return [reply.result() for reply in replies]

    def _send_from_a_worker(self, thread_id: str) -> Future[Any]:
        reply = _in_a_worker(lambda: self.send(thread_id, "second"))
        is_done = threading.Event()
        reply.add_done_callback(lambda _: is_done.set())
        if not any(wait_while_busy(is_done.wait) for _ in range(_IDLE_WAITS)):
            raise Wrong(
                "A second call waited for the first run. On any thread, it must return at once."
            )
        return reply

    def expect_reply(self, thread_id: str, text: str, if_busy: str) -> None:
        why = "send returns the text of the graph's last message."
        changed = "Pass the text in, and the reply out, just as they are."
        mistakes = {if_busy: _BUSY, changed: f"{self.opening}: {text.strip()}"}
        expect(self.send(thread_id, text), f"{self.opening}: {text}", why, mistakes)

    def questions(self, thread_id: str) -> list[str]:
        messages = self.graph.get_state(on_thread(thread_id)).values.get("messages", [])
        return [message.text for message in messages if message.type == "human"]


class _Race:
    """Stops a call as it looks up the thread's id or tests a lock, and lets a rival get ahead.

    The rival's run lasts until the first call has ended and a third has been tried.
    """

    def __init__(self, desk: _Desk, look_ups_allowed: int) -> None:
        self.desk, self.look_ups_allowed = desk, look_ups_allowed
        self.thread_id = f"raced-{look_ups_allowed}"
        self.look_ups: set[tuple[CodeType, int]] = set()
        self.rival: Future[Any] | None = None
        self.rival_is_settled, self.is_over = threading.Event(), threading.Event()
        self.rival_is_running = self.rival_got_ahead = self.overlapped = False

    def happens(self) -> bool:
        """False if the first call had no such look-up."""
        before_look_up = self._before_look_up

        class WatchedId(str):
            def __hash__(self) -> int:
                before_look_up(sys._getframe(1))
                return super().__hash__()

        def watch_locks(caller: FrameType, event: str, function: Any) -> None:
            if event == "c_return" and function.__name__ == "locked":
                before_look_up(caller)

        self.desk.during_each_run = self._in_run
        profiler = sys.getprofile()
        sys.setprofile(watch_locks)
        try:
            self.desk.send(WatchedId(self.thread_id), "first")
            self.desk.send(self.thread_id, "third")
        finally:
            sys.setprofile(profiler)
            self.is_over.set()
        return self.rival is not None and self.rival.result() is not None

    def _before_look_up(self, caller: FrameType) -> None:
        if self.rival or not is_learners(caller.f_code.co_filename):
            return
        # One instruction may hash twice, as with a defaultdict, and no worker can come between.
        self.look_ups.add((caller.f_code, caller.f_lasti))
        if len(self.look_ups) > self.look_ups_allowed:
            self.rival = _in_a_worker(partial(self.desk.send, self.thread_id, "rival"))
            self.rival.add_done_callback(lambda _: self.rival_is_settled.set())
            wait_while_busy(self.rival_is_settled.wait)  # It may rightly wait for the first call.
            self.rival_got_ahead = self.rival_is_running

    def _in_run(self, text: str) -> None:
        self.overlapped |= self.rival_is_running or (text == "first" and self.rival_got_ahead)
        if text == "rival":
            self.rival_is_running = True
            self.rival_is_settled.set()
            wait_while_busy(self.is_over.wait)
            self.rival_is_running = False


def _customer(rng: Random) -> Case:
    return {"thread_id": f"chat-{rng.randint(100, 999)}"}


@make_sender.criterion(
    "answers one message after another", generate=_customer, count=1, also=[BLOCKS]
)
def _in_turn(answer: Answer, thread_id: str) -> None:
    desk, texts = _Desk(answer), [" Send a {Mug}\n"] * 2 + [""]
    for text, opening in zip(texts, ["Noted", "Understood", "Pardon"], strict=True):
        desk.opening = opening
        desk.expect_reply(thread_id, text, "No run was in progress. Release the lock after a run.")
    expect(desk.questions(thread_id), texts, "Each text is saved once, on the thread given.")

    rival, get_state = Meanwhile(partial(desk.send, thread_id, "rival")), desk.graph.get_state

    def after_a_rival(*args: Any, **kwargs: Any) -> Any:
        rival()
        return get_state(*args, **kwargs)

    vars(desk.graph)["get_state"] = after_a_rival
    why = "This is another call's reply. Read the result before you release the lock."
    if desk.send(thread_id, "Thanks") == f"{desk.opening}: rival":
        raise Wrong(why)


@make_sender.criterion("refuses a busy thread, and no other", generate=_customer, count=1, points=2)
def _refuses(answer: Answer, thread_id: str) -> None:
    desk = _Desk(answer)
    # This id would share a lock with the first, in a fixed pool of locks picked by hash.
    longer = (f"{thread_id}-{number}" for number in count())
    alike = next(it for it in longer if (hash(it) - hash(thread_id)) % 1600 == 0)
    *others, second, third = desk.replies_during_a_run(
        thread_id, [alike, thread_id.upper(), thread_id, thread_id]
    )
    expect(second, _BUSY, "Two runs overlapped on one thread. Do both calls see the same lock?")
    expect(third, _BUSY, "Refusing one call freed the thread, although its run had not ended.")
    why = "Another customer was refused. Keep a lock for each thread, under its exact id."
    expect(others, ["Noted: second"] * 2, why)
    saved = list(desk.graph.get_state_history(on_thread(thread_id)))
    if any(message.text == "second" for s in saved for message in s.values["messages"]):
        raise Wrong("A refused message was saved. Take the lock before you run the graph.")
    for look_ups_allowed in count(1):
        if not (race := _Race(desk, look_ups_allowed)).happens():
            break
        if race.overlapped:
            raise Wrong(
                "Calls came at the same moment, and two of them ran. Another worker can act "
                "between any two lines, so test and take in one step: setdefault, then "
                "acquire(blocking=False). And delete no lock that another call may hold."
            )


@make_sender.criterion("frees the thread when the graph raises", generate=_customer, count=1)
def _frees(answer: Answer, thread_id: str) -> None:
    def fail(error: BaseException) -> None:
        raise error

    desk, locked = _Desk(answer), "An error left the thread locked. Use finally."
    for error in [*outages(), _Stopped()]:
        desk.during_next_run = failure = partial(fail, error)
        with suppress(type(error)):
            reply = desk.send(thread_id, "Hello")
            why = "The graph raised, and send must let that exception through."
            if reply == _BUSY and desk.during_next_run is failure:
                raise Wrong(locked)
            raise Wrong(why, graph=f"raises {error!r}", got=describe(reply))
    desk.expect_reply(thread_id, f"{PADDING}Again", locked)
