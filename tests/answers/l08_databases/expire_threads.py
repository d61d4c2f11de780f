import re
from datetime import UTC, datetime

from tests.catalogue import right, wrong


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


@wrong("expire_threads", "Someone else's thread")
def prefix_as_a_pattern(graph, prefix, cutoff):
    return sweep(graph, cutoff, lambda it: re.match(prefix, it))


@wrong("expire_threads", "Keep the time zone")
def drops_the_time_zone(graph, prefix, cutoff):
    return sweep(graph, cutoff.replace(tzinfo=None), lambda it: it.startswith(prefix))


@wrong("expire_threads", "Call delete_thread")
def only_lists_them(graph, prefix, cutoff):
    return list({it.config["configurable"]["thread_id"] for it in graph.checkpointer.list(None)})


@wrong("expire_threads", "Look at every thread")
def reads_a_hundred_checkpoints(graph, prefix, cutoff):
    return sweep(graph, cutoff, lambda it: it.startswith(prefix), gather=lambda it: [*it][:100])


@wrong("expire_threads", "Look at every thread")
def lists_with_a_limit(graph, prefix, cutoff):
    page = graph.checkpointer.list(None, limit=500)
    return sweep(graph, cutoff, lambda it: it.startswith(prefix), gather=lambda _: list(page))


@wrong("expire_threads", "How an earlier run ended")
def keeps_whatever_once_failed(graph, prefix, cutoff):
    def ours(thread_id):
        history = list(graph.get_state_history({"configurable": {"thread_id": thread_id}}))
        failed = any(task.error for snapshot in history for task in snapshot.tasks)
        return thread_id.startswith(prefix) and not failed

    return sweep(graph, cutoff, ours)
