import threading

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
