from contextlib import suppress

from tests.catalogue import right, wrong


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


@wrong("update_profile", "whatever it holds")
def drops_all_that_is_false(store, user_id, found):
    merged = merge_into(saved_profile(store, user_id), found)
    store.put(("customers", user_id), "profile", {key: it for key, it in merged.items() if it})


@wrong("update_profile", "taken for a new customer")
def takes_any_error_for_no_profile(store, user_id, found):
    try:
        saved = store.get(("customers", user_id), "profile").value
    except Exception:
        saved = {}
    store.put(("customers", user_id), "profile", merge_into(saved, found))


@wrong("update_profile", "is its value")
def merges_into_the_item(store, user_id, found):
    saved = store.get(("customers", user_id), "profile") or {}
    store.put(("customers", user_id), "profile", saved | found.model_dump(exclude_none=True))


@wrong("update_profile", "not with search")
def takes_the_first_item(store, user_id, found):
    items = store.search(("customers", user_id))
    saved = items[0].value if items else {}
    store.put(("customers", user_id), "profile", merge_into(saved, found))


@wrong("update_profile", "caller was not told")
def hides_a_failed_write(store, user_id, found):
    merged = merge_into(saved_profile(store, user_id), found)
    with suppress(OSError):
        store.put(("customers", user_id), "profile", merged)


@wrong("update_profile", "Nothing is saved")
def changes_the_id(store, user_id, found):
    field_by_field(store, user_id.lower(), found)


@wrong("update_profile", "has been wiped")
def looks_among_ten_items(store, user_id, found):
    saved = {item.key: item.value for item in store.search(("customers", user_id))}
    store.put(("customers", user_id), "profile", merge_into(saved.get("profile", {}), found))


@right("update_profile")
def raises_its_own_error(*arguments):
    try:
        return field_by_field(*arguments)
    except Exception as error:
        raise LookupError("The storage failed.") from error


@wrong("update_profile", "saved list did not change")
def compares_with_a_shallow_copy(store, user_id, found):
    saved = saved_profile(store, user_id)
    merged = dict(saved) | found.model_dump(exclude_none=True, exclude={"allergies"})
    for allergy in found.allergies:
        if allergy not in merged.setdefault("allergies", []):
            merged["allergies"].append(allergy)
    if merged != saved:
        store.put(("customers", user_id), "profile", merged)
