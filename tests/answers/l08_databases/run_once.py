from contextlib import suppress

from langgraph.errors import EmptyInputError

from tests.catalogue import right, wrong


@right("run_once")
def by_tasks(graph, inputs, config):
    snapshot = graph.get_state(config)
    if snapshot.created_at and not snapshot.tasks:
        return snapshot.values
    list(graph.stream(None if snapshot.tasks else inputs, config, durability="sync"))
    return graph.get_state(config).values


@wrong("run_once", "Only None as the input")
def always_starts(graph, inputs, config):
    return graph.invoke(inputs, config, durability="sync")


@wrong("run_once", "nothing to resume")
def always_resumes(graph, inputs, config):
    return graph.invoke(None, config, durability="sync")


@wrong("run_once", "A finished job was run again")
def starts_unless_unfinished(graph, inputs, config):
    unfinished = graph.get_state(config).tasks
    return graph.invoke(None if unfinished else inputs, config, durability="sync")


@wrong("run_once", "although its next is empty")
def trusts_next(graph, inputs, config):
    snapshot = graph.get_state(config)
    if snapshot.values and not snapshot.next:
        return snapshot.values
    return by_tasks(graph, inputs, config)


@wrong("run_once", "chosen for each call")
def durable_only_at_first(graph, inputs, config):
    if graph.get_state(config).created_at:
        return graph.invoke(None, config)
    return graph.invoke(inputs, config, durability="sync")


@wrong("run_once", "no exception came out")
def swallows_errors(graph, inputs, config):
    with suppress(Exception):
        return by_tasks(graph, inputs, config)


@wrong("run_once", "no exception came out")
def retries_in_silence(graph, inputs, config):
    return swallows_errors(graph, inputs, config) or by_tasks(graph, inputs, config)


@right("run_once")
def tries_to_resume_first(graph, inputs, config, new_if=EmptyInputError):
    try:
        return graph.invoke(None, config, durability="sync")
    except new_if:
        return graph.invoke(inputs, config, durability="sync")


@wrong("run_once", "no exception came out")
def starts_again_on_some_errors(graph, inputs, config):
    return tries_to_resume_first(graph, inputs, config, (EmptyInputError, ValueError))


@wrong("run_once", "final state")
def returns_the_old_snapshot(graph, inputs, config):
    before = graph.get_state(config)
    by_tasks(graph, inputs, config)
    return before.values


@wrong("run_once", "not by values")
def takes_an_empty_state_for_a_new_thread(graph, inputs, config):
    started = graph.get_state(config).values
    return graph.invoke(None if started else inputs, config, durability="sync")


@wrong("run_once", "more than the thread")
def keeps_only_the_thread(graph, inputs, config):
    return by_tasks(graph, inputs, {"configurable": config["configurable"]})


@wrong("run_once", "Only None as the input")
def replays_the_latest_checkpoint(graph, inputs, config):
    latest = graph.get_state(config)
    return graph.invoke(
        None if latest.created_at else inputs, config | latest.config, durability="sync"
    )


@wrong("run_once", "more than the thread")
def sets_its_own_limit(graph, inputs, config):
    return by_tasks(graph, inputs, config | {"recursion_limit": 100})


@wrong("run_once", "The inputs went in twice")
def starts_again_until_a_step_is_saved(graph, inputs, config):
    begun = (graph.get_state(config).metadata or {}).get("step", 0) > 0
    return graph.invoke(None if begun else inputs, config, durability="sync")
