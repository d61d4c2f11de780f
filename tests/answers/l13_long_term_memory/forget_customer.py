import sys
from contextlib import suppress

from tests.catalogue import right, wrong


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


@wrong("forget_customer", "an offset skips some")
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


@right("forget_customer")
def with_no_real_limit(store, user_id):
    return delete_all(store, store.search(("customers", user_id), limit=sys.maxsize))


@wrong("forget_customer", "list_namespaces has a limit")
def through_the_namespaces(store, user_id):
    deleted = 0
    for namespace in store.list_namespaces(prefix=("customers", user_id)):
        while items := store.search(namespace):
            deleted += delete_all(store, items)
    return deleted


@wrong("forget_customer", "Search again")
def thinks_ten_thousand_is_plenty(store, user_id):
    return delete_all(store, store.search(("customers", user_id), limit=10_000))


@wrong("forget_customer", "One delete failed")
def hides_a_failed_delete(store, user_id):
    items = store.search(("customers", user_id), limit=sys.maxsize)
    for item in items:
        with suppress(Exception):
            store.delete(item.namespace, item.key)
    return len(items)


@wrong("forget_customer", "filled the search")
def filters_a_search_of_everyone(store, user_id):
    deleted = 0
    while items := [it for it in store.search(("customers",)) if it.namespace[1] == user_id]:
        for item in items:
            store.delete(item.namespace, item.key)
        deleted += len(items)
    return deleted


@wrong("forget_customer", "taken for nothing left")
def hides_a_failed_search(store, user_id):
    items = []
    with suppress(OSError):
        items = store.search(("customers", user_id), limit=sys.maxsize)
    return delete_all(store, items)


@wrong("forget_customer", "Leave nothing there")
def leaves_a_marker(store, user_id):
    deleted = lists_pages_first(store, user_id)
    store.put(("customers", user_id), "erased", {"items": deleted})
    return deleted


@right("forget_customer")
def raises_its_own_error(*arguments):
    try:
        return lists_pages_first(*arguments)
    except Exception as error:
        raise LookupError("The storage failed.") from error
