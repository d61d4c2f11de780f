from langchain_core.messages import RemoveMessage, ToolMessage
from langgraph.graph.message import add_messages

from tests.answers._turns import joined, split
from tests.catalogue import right, wrong


def shelve(messages, shelf, max_chars, **changed):
    bulky = [m for m in messages if m.type == "tool" and len(m.text) > max_chars]
    shelf.update({m.tool_call_id: m.text for m in bulky})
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


@wrong("shelve_results", "max_chars, go there")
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


@wrong("shelve_results", "newer models")
def measures_the_content(messages, shelf, max_chars):
    old = [m for m in joined(split(messages)[:-1]) if len(m.content) > max_chars]
    return shelve(old, shelf, max_chars)


@wrong("shelve_results", "An empty shelf")
def makes_a_shelf_if_there_is_none(messages, shelf, max_chars):
    return returns_the_whole_history(messages, shelf or {}, max_chars)


@wrong("shelve_results", "An old result is still")
def stops_at_the_first(messages, shelf, max_chars):
    return shelve(joined(split(messages)[:-1]), shelf, max_chars)[:1]


@wrong("shelve_results", "note itself is longer")
def leaves_room_for_a_short_id(messages, shelf, max_chars):
    notes = shelve(joined(split(messages)[:-1]), shelf, max_chars)
    for note in notes:
        note.content = f"{shelf[note.tool_call_id][: max_chars - 20]} {note.content}"
    return notes


@wrong("shelve_results", "even if the shelf has its text")
def skips_what_is_on_the_shelf(messages, shelf, max_chars):
    old = joined(split(messages)[:-1])
    return shelve([m for m in old if getattr(m, "tool_call_id", "") not in shelf], shelf, max_chars)


@wrong("shelve_results", "An old result is still")
def spares_errors(messages, shelf, max_chars):
    old = joined(split(messages)[:-1])
    return shelve([m for m in old if getattr(m, "status", "") != "error"], shelf, max_chars)


@wrong("shelve_results", "kept an older text")
def never_overwrites(messages, shelf, max_chars):
    before = dict(shelf)
    update = returns_the_whole_history(messages, shelf, max_chars)
    shelf.update(before)
    return update


@wrong("shelve_results", "max_chars, go there")
def counts_bytes(messages, shelf, max_chars):
    old = joined(split(messages)[:-1])
    return shelve([m for m in old if len(m.text.encode()) > max_chars], shelf, 0)
