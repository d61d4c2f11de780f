from langgraph.graph import add_messages

from tests.catalogue import right, wrong


@right("merge_messages")
def by_position(current, update):
    merged = list(current)
    for message in update:
        ids = [old.id for old in merged]
        if message.id in ids:
            merged[ids.index(message.id)] = message
        else:
            merged.append(message)
    return merged


@wrong("merge_messages", "replaces that one")
def only_appends(current, update):
    return current + update


@wrong("merge_messages", "moved to the end")
def removes_and_appends(current, update):
    return [old for old in current if old.id not in {new.id for new in update}] + update


@wrong("merge_messages", "old message stayed")
def skips_known_ids(current, update):
    return current + [new for new in update if new.id not in {old.id for old in current}]


@wrong("merge_messages", "update itself has brought")
def looks_only_in_current(current, update):
    newer = {new.id: new for new in update}
    added = [new for new in update if new.id not in {old.id for old in current}]
    return [newer.get(old.id, old) for old in current] + added


@wrong("merge_messages", "changed current in place")
def merges_in_place(current, update):
    current[:] = by_position(current, update)
    return current


@wrong("merge_messages", "do the merging yourself")
def calls_the_library(current, update):
    return add_messages(current, update)


@wrong("merge_messages", "old message stayed")
def copies_only_the_text(current, update):
    first = {message.id: message for message in reversed(current + update)}
    return [
        first[m.id].model_copy(update={"content": m.content}) for m in by_position(current, update)
    ]


@wrong("merge_messages", "not a dict")
def reads_messages_as_dicts(current, update):
    return list({message["id"]: message for message in current + update}.values())


@wrong("merge_messages", "one flat list")
def returns_the_ids(current, update):
    return list({message.id: message for message in current + update})


@wrong("merge_messages", "their order is not")
def sorts_by_id(current, update):
    return sorted(by_position(current, update), key=lambda message: message.id)


@wrong("merge_messages", "goes on the end")
def drops_empty_messages(current, update):
    return list({m.id: m for m in current + update if m.content}.values())
