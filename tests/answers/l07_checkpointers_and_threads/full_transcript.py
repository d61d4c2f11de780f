from langgraph.graph.message import add_messages

from tests.catalogue import right, wrong


def newest_first(graph, config):
    return [snapshot.values["messages"] for snapshot in graph.get_state_history(config)]


@right("full_transcript")
def merges_with_the_reducer(graph, config):
    transcript = []
    for messages in newest_first(graph, config)[::-1]:
        transcript = add_messages(transcript, messages)
    return transcript


@wrong("full_transcript", "not just those in the latest")
def latest_state_only(graph, config):
    return graph.get_state(config).values.get("messages", [])


@wrong("full_transcript", "from another thread")
def always_maya(graph, config):
    return merges_with_the_reducer(graph, {"configurable": {"thread_id": "maya"}})


@wrong("full_transcript", "one for each id")
def every_copy(graph, config):
    return sum(newest_first(graph, config)[::-1], [])


@wrong("full_transcript", "comes newest first")
def in_the_order_given(graph, config):
    return list({m.id: m for m in sum(newest_first(graph, config), [])}.values())


@wrong("full_transcript", "its latest version")
def first_version_wins(graph, config):
    seen = {}
    for message in every_copy(graph, config):
        seen.setdefault(message.id, message)
    return list(seen.values())


@wrong("full_transcript", "gives a generator")
def reverses_a_generator(graph, config):
    return [snapshot.values for snapshot in reversed(graph.get_state_history(config))]


@wrong("full_transcript", "not just those in the latest")
def the_last_of_each_checkpoint(graph, config):
    return add_messages([], [m for ms in newest_first(graph, config)[::-1] for m in ms[-1:]])


@wrong("full_transcript", "A message with no text")
def only_those_with_text(graph, config):
    return [message for message in merges_with_the_reducer(graph, config) if message.text]


@wrong("full_transcript", "not a dict")
def reads_a_snapshot_as_a_dict(graph, config):
    return [m for snapshot in graph.get_state_history(config) for m in snapshot["messages"]]


@wrong("full_transcript", "with no limit")
def reads_a_hundred_checkpoints(graph, config):
    snapshots = [*graph.get_state_history(config, limit=100)][::-1]
    return list({m.id: m for it in snapshots for m in it.values["messages"]}.values())


@wrong("full_transcript", "not just those in the latest")
def finished_runs_only(graph, config):
    snapshots = [it for it in graph.get_state_history(config) if not it.next][::-1]
    return list({m.id: m for it in snapshots for m in it.values["messages"]}.values())


@wrong("full_transcript", "its latest version")
def compares_the_text(graph, config):
    seen = {}
    for messages in reversed(newest_first(graph, config)):
        seen |= {m.id: m for m in messages if m.id not in seen or seen[m.id].text != m.text}
    return list(seen.values())


@wrong("full_transcript", "not just those in the latest")
def skips_edits_by_hand(graph, config):
    snapshots = list(graph.get_state_history(config, filter={"source": "loop"}))[::-1]
    return list({m.id: m for it in snapshots for m in it.values["messages"]}.values())
