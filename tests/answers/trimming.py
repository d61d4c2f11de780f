from langchain_core.messages import (
    RemoveMessage,
    ToolMessage,
    trim_messages,
)
from langgraph.graph.message import add_messages

from tests.catalogue import harmless, right, wrong


def split(messages):
    turns = []
    for message in messages:
        if message.type == "human" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def joined(turns):
    return [message for turn in turns for message in turn]


@right("recent_turns")
def drops_turns(messages, limit):
    turns = split(messages)
    while len(turns) > 1 and len(joined(turns)) > limit:
        del turns[0]
    return joined(turns)


@right("recent_turns")
def with_the_library(messages, limit):
    kept = trim_messages(messages, max_tokens=limit, token_counter=len, start_on="human")
    return kept or joined(split(messages)[-1:])


@right("recent_turns")
def returns_copies(messages, limit):
    return [message.model_copy(deep=True) for message in drops_turns(messages, limit)]


@wrong("recent_turns", "inside a tool round")
def plain_slice(messages, limit):
    return messages[-limit:]


@wrong("recent_turns", "inside a turn")
def drops_only_orphans(messages, limit):
    kept = messages[-limit:]
    while kept and kept[0].type == "tool":
        kept = kept[1:]
    return kept


@wrong("recent_turns", "not even the question")
def library_alone(messages, limit):
    return trim_messages(messages, max_tokens=limit, token_counter=len, start_on="human")


@wrong("recent_turns", "would have fitted too")
def one_short(messages, limit):
    return drops_turns(messages, limit - 1)


@wrong("recent_turns", "would have fitted too")
def counts_pairs(messages, limit):
    return drops_turns(messages, max(limit // 2 * 2, 1))


@wrong("recent_turns", "forward to a HumanMessage")
def cuts_backwards(messages, limit):
    start = max(len(messages) - max(limit, 1), 0)
    while start and messages[start].type != "human":
        start -= 1
    return messages[start:]


@wrong("recent_turns", "forward to a HumanMessage")
def finds_an_equal_message(messages, limit):
    return messages and messages[messages.index(drops_turns(messages, limit)[0]) :]


@wrong("recent_turns", "that turn and no other")
def slices_from_minus_zero(messages, limit):
    return drops_turns(messages, limit or len(messages))


@wrong("recent_turns", "nothing skipped")
def skips_a_long_turn(messages, limit):
    kept = []
    for turn in reversed(split(messages)):
        if not kept or len(kept + turn) <= limit:
            kept = turn + kept
    return kept


@wrong("recent_turns", "caller's list was changed")
def deletes_in_place(messages, limit):
    messages[:] = drops_turns(messages, limit)
    return messages


@wrong("recent_turns", "history may be empty")
def needs_a_turn(messages, limit):
    return drops_turns(messages, limit) or split(messages)[-1]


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


def shelve(messages, shelf, max_chars, **changed):
    bulky = [m for m in messages if m.type == "tool" and len(m.content) > max_chars]
    shelf.update({m.tool_call_id: m.content for m in bulky})
    return [m.model_copy(update={"content": f"See {m.tool_call_id}"} | changed) for m in bulky]


@right("shelve_results")
def returns_the_whole_history(messages, shelf, max_chars):
    return add_messages(messages, shelve(joined(split(messages)[:-1]), shelf, max_chars))


@wrong("shelve_results", "was appended")
def forgets_the_id(messages, shelf, max_chars):
    return shelve(joined(split(messages)[:-1]), shelf, max_chars, id=None)


@wrong("shelve_results", "still needs its ToolMessage")
def removes_the_result(messages, shelf, max_chars):
    return [RemoveMessage(m.id) for m in shelve(joined(split(messages)[:-1]), shelf, max_chars)]


@wrong("shelve_results", "latest turn stays whole")
def shelves_the_latest_too(messages, shelf, max_chars):
    return shelve(messages, shelf, max_chars)


@wrong("shelve_results", "note itself is longer")
def long_winded_note(messages, shelf, max_chars):
    return shelve(joined(split(messages)[:-1]), shelf, max_chars, content="On the shelf. " * 20)


@wrong("shelve_results", "go on the shelf")
def shelves_at_the_limit(messages, shelf, max_chars):
    return returns_the_whole_history(messages, shelf, max_chars - 1)


@wrong("shelve_results", "name the key")
def says_not_where(messages, shelf, max_chars):
    return shelve(joined(split(messages)[:-1]), shelf, max_chars, content="[removed]")


@wrong("shelve_results", "The shelf gains")
def keeps_its_own_shelf(messages, shelf, max_chars):
    return returns_the_whole_history(messages, {}, max_chars)


@wrong("shelve_results", "edited in place")
def edits_the_message(messages, shelf, max_chars):
    edited = {m.id: m.content for m in returns_the_whole_history(messages, shelf, max_chars)}
    for message in messages:
        message.content = edited[message.id]
    return [message for message in messages if isinstance(message, ToolMessage)]
