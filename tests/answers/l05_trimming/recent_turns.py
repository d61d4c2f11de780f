from langchain_core.messages import trim_messages

from tests.answers._turns import joined, split
from tests.catalogue import right, wrong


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


@wrong("recent_turns", "two messages are equal")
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


@wrong("recent_turns", "would have fitted too")
def takes_limit_for_turns_of_two(messages, limit):
    return drops_turns(joined(split(messages)[-max(limit // 2, 1) :]), limit)


@wrong("recent_turns", "inside a turn")
def needs_words_to_start_a_turn(messages, limit):
    starts = [at for at, m in enumerate(messages) if m.type == "human" and m.text] or [-1]
    return messages[next((at for at in starts if 0 <= len(messages) - at <= limit), starts[-1]) :]


@wrong("recent_turns", "would have fitted too")
def starts_below_zero(messages, limit):
    for at in range(max(len(messages) - limit, -len(messages)), len(messages)):
        if messages[at].type == "human":
            return messages[at:]
    return joined(split(messages)[-1:])
