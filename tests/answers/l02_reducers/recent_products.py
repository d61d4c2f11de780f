from collections import deque
from functools import partial

from tests.catalogue import right, wrong


def newest(current, update, limit=3):
    return list(dict.fromkeys(reversed(current + update)))[:limit][::-1]


@right("recent_products")
def with_partial(limit):
    return partial(newest, limit=limit)


@wrong("recent_products", "returns the reducer itself")
def returns_nothing(limit):
    partial(newest, limit=limit)


@wrong("recent_products", "stands twice")
def plain_window(limit):
    return lambda current, update: (current + update)[-limit:]


@wrong("recent_products", "moves it to the end")
def first_mention(limit):
    return lambda current, update: list(dict.fromkeys(current + update))[-limit:]


@wrong("recent_products", "Drop exact repeats first")
def cuts_first(limit):
    return lambda current, update: newest([], (current + update)[-limit:], limit)


@wrong("recent_products", "keeps the oldest")
def cuts_the_wrong_end(limit):
    return lambda current, update: newest(current, update, None)[:limit]


@wrong("recent_products", "two positional parameters")
def limit_as_a_default(limit):
    return lambda current, update, limit=limit: newest(current, update, limit)


@wrong("recent_products", "outside the call")
def remembers_in_the_factory(limit):
    seen = []

    def remember(current, update):
        seen.extend(update)
        return newest(current, seen, limit) if len(seen) == len(update) else seen[:limit]

    return remember


@wrong("recent_products", "outside the call")
def one_list_for_every_call(limit):
    seen = []

    def remember(current, update):
        seen.extend(current + update)
        return newest([], seen, limit)

    return remember


@right("recent_products")
def with_a_deque(limit):
    return lambda current, update: list(deque(newest(current, update, None), maxlen=limit))


@wrong("recent_products", "newest goes last")
def newest_first(limit):
    return lambda current, update: newest(current, update, limit)[::-1]


@wrong("recent_products", "longer than the limit")
def drops_only_one(limit):
    def remember(current, update):
        kept = newest(current, update, None)
        return kept[1:] if len(kept) > limit else kept

    return remember


@wrong("recent_products", "moves it to the end")
def cuts_the_update_first(limit):
    return lambda current, update: newest(current, update[-limit:], limit)


@right("recent_products")
def ignores_case(limit):
    def reducer(current, update):
        names = {name.lower(): name for name in current + update}
        keys = newest([], [name.lower() for name in current + update], limit)
        return [names[key] for key in keys]

    return reducer
