import threading
from collections import defaultdict
from contextlib import suppress

from tests.catalogue import right, wrong

BUSY = "One moment, I am still answering your last message."


def reply(graph, thread_id, text, attribute="text"):
    state = graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread_id}})
    return getattr(state["messages"][-1], attribute)


def sender(graph, lock_for, attribute="text"):
    def send(thread_id, text):
        lock = lock_for(thread_id)
        if not lock.acquire(blocking=False):
            return BUSY
        try:
            return reply(graph, thread_id, text, attribute)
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


@right("make_sender")
def with_a_defaultdict(graph):
    locks = defaultdict(threading.Lock)
    return sender(graph, lambda thread_id: locks[thread_id])


@wrong("make_sender", "at the same moment")
def looks_and_then_makes_the_lock(graph):
    locks = {}

    def lock_for(thread_id):
        if thread_id not in locks:
            locks[thread_id] = threading.Lock()
        return locks[thread_id]

    return sender(graph, lock_for)


@wrong("make_sender", "at the same moment")
def with_an_unguarded_set(graph):
    running = set()

    def send(thread_id, text):
        if thread_id in running:
            return BUSY
        running.add(thread_id)
        try:
            return reply(graph, thread_id, text)
        finally:
            running.discard(thread_id)

    return send


@wrong("make_sender", "newer models")
def returns_the_content(graph):
    return sender(graph, defaultdict(threading.Lock).__getitem__, "content")


@wrong("make_sender", "let that exception through")
def calls_a_timeout_busy(graph):
    send = with_a_guarded_set(graph)

    def careless(thread_id, text):
        with suppress(TimeoutError):
            return send(thread_id, text)
        return BUSY

    return careless


@wrong("make_sender", "at the same moment")
def deletes_the_lock_after_releasing_it(graph):
    locks = {}
    send = sender(graph, lambda thread_id: locks.setdefault(thread_id, threading.Lock()))

    def send_and_tidy(thread_id, text):
        if (answer := send(thread_id, text)) != BUSY:
            locks.pop(thread_id, None)
        return answer

    return send_and_tidy


@wrong("make_sender", "must return at once")
def waits_for_the_lock(graph):
    locks = defaultdict(threading.Lock)

    def send(thread_id, text):
        with locks[thread_id]:
            return reply(graph, thread_id, text)

    return send


@wrong("make_sender", "at the same moment")
def asks_whether_it_is_locked(graph):
    locks = {}

    def send(thread_id, text):
        lock = locks.setdefault(thread_id, threading.Lock())
        if lock.locked():
            return BUSY
        with lock:
            return reply(graph, thread_id, text)

    return send


def last_text(graph, thread_id):
    return graph.get_state({"configurable": {"thread_id": thread_id}}).values["messages"][-1].text


@wrong("make_sender", "another call's reply")
def reads_after_releasing(graph):
    send = with_a_guarded_set(graph)
    return lambda thread, text: BUSY if send(thread, text) == BUSY else last_text(graph, thread)


@right("make_sender")
def asks_under_a_guard_and_reads_in_time(graph):
    locks, guard = defaultdict(threading.Lock), threading.Lock()

    def send(thread_id, text):
        lock = locks[thread_id]
        with guard:
            if lock.locked():
                return BUSY
            lock.acquire()
        try:
            reply(graph, thread_id, text)
            return last_text(graph, thread_id)
        finally:
            lock.release()

    return send


@wrong("make_sender", "Another customer was refused")
def a_fixed_pool_of_locks(graph):
    locks = [threading.Lock() for _ in range(16)]
    return sender(graph, lambda thread_id: locks[hash(thread_id) % 16])


@wrong("make_sender", "just as they are")
def strips_the_text(graph):
    send = with_a_guarded_set(graph)
    return lambda thread_id, text: send(thread_id, text.strip())
