from tests.catalogue import right, wrong


@right("new_messages")
def by_search(before, after):
    return [new.model_copy() for new in after if all(old.id != new.id for old in before)]


@wrong("new_messages", "A slice by length")
def slices(before, after):
    return after[len(before) :]


@wrong("new_messages", "An edited message is not new")
def by_equality(before, after):
    return [message for message in after if message not in before]


@wrong("new_messages", "An edited message is not new")
def by_id_and_text(before, after):
    texts = {message.text for message in before} - {""}
    return [message for message in by_search(before, after) if message.text not in texts]


@wrong("new_messages", "may stand anywhere")
def after_the_last_known(before, after):
    known = [i for i, message in enumerate(after) if message.id in {m.id for m in before}]
    return after[max(known, default=-1) + 1 :]


@wrong("new_messages", "out of order")
def sorted_by_id(before, after):
    return sorted(by_search(before, after), key=lambda message: message.id)


@wrong("new_messages", "whatever its type or text")
def without_system_messages(before, after):
    return [message for message in by_search(before, after) if message.type != "system"]


@right("new_messages")
def one_for_each_id(before, after):
    return list({message.id: message for message in by_search(before, after)}.values())


@wrong("new_messages", "the messages themselves")
def ids_only(before, after):
    return [message.id for message in by_search(before, after)]


@wrong("new_messages", "Build a new one")
def filters_in_place(before, after):
    after[:] = by_search(before, after)
    return after


@wrong("new_messages", "may stand anywhere")
def uses_up_a_generator(before, after):
    ids = (message.id for message in before)
    return [message for message in after if message.id not in ids]


@wrong("new_messages", "may be gone from after")
def deletes_each_old_id(before, after):
    by_id = {message.id: message for message in after}
    for message in before:
        del by_id[message.id]
    return list(by_id.values())
