from tests.catalogue import right, wrong


@right("merge_preferences")
def key_by_key(current, update):
    merged = dict(current)
    for key, value in update.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


@wrong("merge_preferences", "neither stored nor skipped")
def stores_none(current, update):
    return current | update


@wrong("merge_preferences", "neither stored nor skipped")
def skips_none(current, update):
    return current | {key: value for key, value in update.items() if value is not None}


@wrong("merge_preferences", "real preferences")
def drops_all_that_is_false(current, update):
    return {key: value for key, value in (current | update).items() if value}


@wrong("merge_preferences", "old value won")
def wrong_way_round(current, update):
    return key_by_key(update, current)


@wrong("merge_preferences", "not an error")
def deletes_a_missing_key(current, update):
    merged = dict(current)
    for key in [key for key in update if update[key] is None]:
        del merged[key]
    return key_by_key(merged, update)


@wrong("merge_preferences", "changed current in place")
def updates_in_place(current, update):
    current.update(update)
    return key_by_key(current, update)


@wrong("merge_preferences", "cannot be added")
def adds_them(current, update):
    return current + update


@wrong("merge_preferences", "real preferences")
def drops_empty_lists(current, update):
    return {key: value for key, value in (current | update).items() if value not in (None, [])}


@wrong("merge_preferences", "returns None")
def returns_what_update_returns(current, update):
    return dict(current).update(update)


@wrong("merge_preferences", "neither stored nor skipped")
def takes_a_first_update_whole(current, update):
    return {k: v for k, v in (current | update).items() if v is not None or not current}


@wrong("merge_preferences", "where they share one")
def joins_two_lists(current, update):
    lists = {k: current.get(k, []) + v for k, v in update.items() if isinstance(v, list)}
    return {k: v for k, v in (current | update | lists).items() if v is not None}


@right("merge_preferences")
def filters_after_merging(current, update):
    return {key: value for key, value in (current | update).items() if value is not None}


@wrong("merge_preferences", "real preferences")
def keeps_the_old_value_for_a_false_one(current, update):
    return {
        key: value or current.get(key, value) for key, value in key_by_key(current, update).items()
    }


@wrong("merge_preferences", "where they share one")
def tidies_the_keys(current, update):
    return {key.lower(): value for key, value in (current | update).items() if value is not None}
