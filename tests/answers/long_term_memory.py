import json

from langchain_core.messages import messages_to_dict

from tests.catalogue import right, wrong


def lines(messages):
    return [json.dumps(message) for message in messages_to_dict(messages)]


def unseen(before, after):
    return [message for message in after if all(message.id != old.id for old in before)]


def write(pipeline, key, new, start, end, seconds):
    if new:
        for line in lines(new):
            pipeline.rpush(key, line)
        pipeline.pexpire(key, seconds * 1000).ltrim(key, start, end).execute()


@right("record_turn")
def one_push_a_message(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, unseen(before, after), -cap, -1, seconds)


@wrong("record_turn", "Compare ids")
def still_slices(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, after[len(before) :], -cap, -1, seconds)


@wrong("record_turn", "keeps the oldest")
def still_trims_the_wrong_end(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, unseen(before, after), 0, cap - 1, seconds)


@wrong("record_turn", "live for ever")
def still_expires_first(client, key, before, after, cap, seconds):
    if new := unseen(before, after):
        client.pipeline().expire(key, seconds).rpush(key, *lines(new)).ltrim(
            key, -cap, -1
        ).execute()


@wrong("record_turn", "go through one pipeline")
def batches_without_a_transaction(client, key, before, after, cap, seconds):
    write(client.pipeline(transaction=False), key, unseen(before, after), -cap, -1, seconds)


@wrong("record_turn", "never rewrite")
def clears_and_rewrites(client, key, before, after, cap, seconds):
    write(client.pipeline().delete(key), key, before + unseen(before, after), -cap, -1, seconds)


@wrong("record_turn", "at least one value")
def pushes_nothing(client, key, before, after, cap, seconds):
    pipeline = client.pipeline().rpush(key, *lines(unseen(before, after)))
    pipeline.ltrim(key, -cap, -1).expire(key, seconds).execute()


@wrong("record_turn", "keeps its id")
def compares_whole_messages(client, key, before, after, cap, seconds):
    write(client.pipeline(), key, [it for it in after if it not in before], -cap, -1, seconds)


def saved_profile(store, user_id):
    item = store.get(("customers", user_id), "profile")
    return item.value if item else {}


def merge_into(profile, found):
    for field in ("name", "city"):
        profile[field] = getattr(found, field) or profile.get(field)
    for allergy in found.allergies:
        if allergy not in profile.setdefault("allergies", []):
            profile["allergies"].append(allergy)
    return profile


@right("update_profile")
def field_by_field(store, user_id, found):
    store.put(("customers", user_id), "profile", merge_into(saved_profile(store, user_id), found))


@wrong("update_profile", "has been wiped")
def lets_none_win(store, user_id, found):
    store.put(("customers", user_id), "profile", saved_profile(store, user_id) | found.model_dump())


@wrong("update_profile", "an allergy was forgotten")
def replaces_the_list(store, user_id, found):
    merged = saved_profile(store, user_id) | found.model_dump(exclude_none=True)
    store.put(("customers", user_id), "profile", merged)


@wrong("update_profile", "listed twice")
def joins_the_lists(store, user_id, found):
    saved = saved_profile(store, user_id)
    allergies = saved.get("allergies", []) + found.allergies
    store.put(
        ("customers", user_id), "profile", merge_into(saved, found) | {"allergies": allergies}
    )


@wrong("update_profile", "no item yet")
def expects_a_profile(store, user_id, found):
    saved = store.get(("customers", user_id), "profile").value
    store.put(("customers", user_id), "profile", merge_into(saved, found))


@wrong("update_profile", "only put saves them")
def changes_the_value_in_place(store, user_id, found):
    if not merge_into(saved_profile(store, user_id), found) or not saved_profile(store, user_id):
        field_by_field(store, user_id, found)


@wrong("update_profile", "has been wiped")
def trusts_what_was_set(store, user_id, found):
    merged = merge_into(saved_profile(store, user_id), found)
    merged |= found.model_dump(exclude_unset=True, exclude={"allergies"})
    store.put(("customers", user_id), "profile", merged)


def delete_all(store, items):
    for item in items:
        store.delete(item.namespace, item.key)
    return len(items)


@right("forget_customer")
def lists_pages_first(store, user_id):
    items = []
    while page := store.search(("customers", user_id), limit=50, offset=len(items)):
        items += page
    return delete_all(store, items)


@wrong("forget_customer", "Search again")
def searches_once(store, user_id):
    return delete_all(store, store.search(("customers", user_id)))


@wrong("forget_customer", "Search again")
def pages_while_deleting(store, user_id):
    deleted = 0
    while page := store.search(("customers", user_id), offset=deleted):
        deleted += delete_all(store, page)
    return deleted


@wrong("forget_customer", "its own namespace")
def deletes_from_the_top_namespace(store, user_id):
    items = store.search(("customers", user_id), limit=1000)
    for item in items:
        store.delete(("customers", user_id), item.key)
    return len(items)


@wrong("forget_customer", "not this customer's")
def matches_the_id_anywhere(store, user_id):
    return delete_all(store, [it for it in store.search((), limit=1000) if user_id in it.namespace])


@wrong("forget_customer", "Return the number")
def does_not_count(store, user_id):
    lists_pages_first(store, user_id)


@wrong("forget_customer", "Search again")
def thinks_a_thousand_is_plenty(store, user_id):
    return delete_all(store, store.search(("customers", user_id), limit=1000))


@wrong("forget_customer", "its own namespace")
def loops_on_the_top_namespace(store, user_id):
    while items := store.search(("customers", user_id)):
        store.delete(("customers", user_id), items[0].key)
    return 0
