import threading
from datetime import UTC, datetime

from tests.catalogue import right, wrong

BUSY = "One moment, I am still answering your last message."


def reply(graph, thread_id, text):
    state = graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread_id}})
    return state["messages"][-1].content


def sender(graph, lock_for):
    def send(thread_id, text):
        lock = lock_for(thread_id)
        if not lock.acquire(blocking=False):
            return BUSY
        try:
            return reply(graph, thread_id, text)
        finally:
            lock.release()

    return send


@right("make_sender")
def with_a_guarded_set(graph):
    running, guard = set(), threading.Lock()

    def send(thread_id, text):
        with guard:
            if thread_id in running:
                return BUSY
            running.add(thread_id)
        try:
            return reply(graph, thread_id, text)
        finally:
            running.remove(thread_id)

    return send


@wrong("make_sender", "Another customer was refused")
def one_lock_for_all(graph):
    lock = threading.Lock()
    return sender(graph, lambda thread_id: lock)


@wrong("make_sender", "see the same lock")
def a_new_lock_each_call(graph):
    return sender(graph, lambda thread_id: threading.Lock())


@wrong("make_sender", "Use finally")
def no_finally(graph):
    running = set()

    def send(thread_id, text):
        if thread_id in running:
            return BUSY
        running.add(thread_id)
        answer = reply(graph, thread_id, text)
        running.remove(thread_id)
        return answer

    return send


@wrong("make_sender", "A refused call released the lock")
def refuses_inside_try(graph):
    locks = {}

    def send(thread_id, text):
        lock = locks.setdefault(thread_id, threading.Lock())
        try:
            return reply(graph, thread_id, text) if lock.acquire(blocking=False) else BUSY
        finally:
            lock.release()

    return send


@wrong("make_sender", "the graph's last message")
def writes_the_reply_itself(graph):
    send = with_a_guarded_set(graph)
    return lambda thread_id, text: BUSY if send(thread_id, text) == BUSY else f"Noted: {text}"


@right("expire_threads")
def from_the_listing(graph, prefix, cutoff, zone=UTC, pending="tasks"):
    newest = {}
    for saved in graph.checkpointer.list(None):
        thread_id = saved.config["configurable"]["thread_id"]
        newest[thread_id] = max(newest.get(thread_id, ""), saved.checkpoint["ts"])
    old = [
        thread_id
        for thread_id, time in newest.items()
        if time < cutoff.astimezone(zone).isoformat()
        and thread_id[: len(prefix)] == prefix
        and not getattr(graph.get_state({"configurable": {"thread_id": thread_id}}), pending)
    ]
    for thread_id in old:
        graph.checkpointer.delete_thread(thread_id)
    return tuple(old)


def sweep(graph, cutoff, ours, latest=True, careful=True, gather=list):
    doomed = set()
    for saved in gather(graph.checkpointer.list(None)):
        thread_id = saved.config["configurable"]["thread_id"]
        config = {"configurable": {"thread_id": thread_id}} if latest else saved.config
        snapshot = graph.get_state(config)
        old = datetime.fromisoformat(snapshot.created_at) < cutoff
        if ours(thread_id) and old and not (careful and snapshot.tasks):
            doomed.add(thread_id)
    for thread_id in doomed:
        graph.checkpointer.delete_thread(thread_id)
    return list(doomed)


@wrong("expire_threads", "Only its latest checkpoint")
def any_old_checkpoint(graph, prefix, cutoff):
    return sweep(graph, cutoff, lambda it: it.startswith(prefix), latest=False)


@wrong("expire_threads", "Someone else's thread")
def prefix_anywhere(graph, prefix, cutoff):
    return sweep(graph, cutoff, lambda it: prefix in it)


@wrong("expire_threads", "half-done job was deleted")
def ignores_tasks(graph, prefix, cutoff):
    return sweep(graph, cutoff, lambda it: it.startswith(prefix), careful=False)


@wrong("expire_threads", "Collect the ids first")
def reads_while_listing(graph, prefix, cutoff):
    return sweep(graph, cutoff, lambda it: it.startswith(prefix), gather=iter)


@wrong("expire_threads", "Return the id of each")
def returns_a_row_a_checkpoint(graph, prefix, cutoff):
    return 3 * from_the_listing(graph, prefix, cutoff)


@wrong("expire_threads", "half-done job was deleted")
def goes_by_next(graph, prefix, cutoff):
    return from_the_listing(graph, prefix, cutoff, pending="next")


@wrong("expire_threads", "another time zone")
def compares_times_as_text(graph, prefix, cutoff):
    return from_the_listing(graph, prefix, cutoff, zone=cutoff.tzinfo)
