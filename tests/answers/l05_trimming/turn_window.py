from langchain_core.messages import RemoveMessage
from langgraph.graph.message import add_messages

from tests.answers._turns import joined, split
from tests.catalogue import harmless, right, wrong

harmless(
    "turn_window",
    "return merged[starts[-turns]:] if len(starts) > turns else merged => "
    "return merged[starts[-turns]:] if len(starts) >= turns else merged",
    "With exactly that many turns, the cut is at the start.",
)


@right("turn_window")
def by_groups(turns):
    return lambda current, update: joined(split(add_messages(current, update))[-turns:])


@wrong("turn_window", "stored as if it were a message")
def stores_removals(turns):
    return lambda old, new: joined(
        split(old + new if isinstance(new[0], RemoveMessage) else add_messages(old, new))[-turns:]
    )


@wrong("turn_window", "+ only appends")
def still_adds(turns):
    return lambda current, update: joined(split(current + update)[-turns:])


@wrong("turn_window", "not always two messages")
def still_counts_pairs(turns):
    return lambda current, update: add_messages(current, update)[-2 * turns :]


@wrong("turn_window", "wrong number of turns")
def cuts_before_merging(turns):
    return lambda current, update: add_messages(joined(split(current)[-turns:]), update)


@wrong("turn_window", "as += does")
def merges_in_place(turns):
    def reducer(current, update):
        current[:] = add_messages(current, update)
        return joined(split(current)[-turns:])

    return reducer


@wrong("turn_window", "stands twice")
def adds_the_merge_to_current(turns):
    return lambda old, new: joined(split(old + add_messages(old, new))[-turns:])


@wrong("turn_window", "fewer turns")
def always_cuts(turns):
    def reducer(current, update):
        merged = add_messages(current, update)
        return merged[[at for at, m in enumerate(merged) if m.type == "human"][-turns] :]

    return reducer


@wrong("turn_window", "must stay whole")
def drops_messages_without_text(turns):
    def reducer(current, update):
        return [it for it in joined(split(add_messages(current, update))[-turns:]) if it.text]

    return reducer


@wrong("turn_window", "wrong number of turns")
def keeps_all_of_the_first_write(turns):
    return lambda current, update: by_groups(turns)(current, update) if current else update


@wrong("turn_window", "names an unknown id")
def hides_a_bad_removal(turns):
    def reducer(old, new):
        try:
            return joined(split(add_messages(old, new))[-turns:])
        except ValueError:
            return old

    return reducer


@wrong("turn_window", "not always two messages")
def spares_system_messages(turns):
    def reducer(old, new):
        merged = split(add_messages(old, new))
        return [m for m in joined(merged[:-turns]) if m.type == "system"] + joined(merged[-turns:])

    return reducer
