from contextlib import suppress

from tests.catalogue import right, wrong


def content(chunk):
    return repr((chunk.page_content, sorted(chunk.metadata.items())))


def refresh(store, known, chunks, key=content, delete_first=False):
    wanted = {key(chunk): chunk for chunk in chunks}
    if delete_first:
        store.delete(list(known - set(wanted)))
    for name in set(wanted) - known:
        store.add_documents([wanted[name]], ids=[name])
    store.delete(list(known - set(wanted)))
    return set(wanted)


@right("refresh_chunks")
def compares_with_the_store(store, known, chunks):
    held = {content(chunk): chunk.id for chunk in store.get_by_ids(list(known))}
    for chunk in chunks:
        if content(chunk) not in held:
            [held[content(chunk)]] = store.add_documents([chunk])
    kept = {held[content(chunk)] for chunk in chunks}
    store.delete(list(known - kept))
    return kept


@wrong("refresh_chunks", "both text and metadata")
def text_only(store, known, chunks):
    return refresh(store, known, chunks, lambda chunk: chunk.page_content)


@wrong("refresh_chunks", "not hash")
def builtin_hash(store, known, chunks):
    return refresh(store, known, chunks, lambda chunk: str(hash(content(chunk))))


@wrong("refresh_chunks", "another order")
def unsorted_keys(store, known, chunks):
    return refresh(store, known, chunks, lambda chunk: f"{chunk.page_content} {chunk.metadata}")


@wrong("refresh_chunks", "Add first")
def deletes_first(store, known, chunks):
    return refresh(store, known, chunks, delete_first=True)


@wrong("refresh_chunks", "still in the store")
def never_deletes(store, known, chunks):
    return refresh(store, set(), chunks)


@wrong("refresh_chunks", "Someone else's")
def clears_the_store(store, known, chunks):
    return refresh(store, set(store.store), chunks)


@wrong("refresh_chunks", "embedded again")
def embeds_everything(store, known, chunks):
    return refresh(store, known - set(map(content, chunks)), chunks)


@wrong("refresh_chunks", "unchanged ones too")
def returns_only_the_new(store, known, chunks):
    return refresh(store, known, chunks) - known


@wrong("refresh_chunks", "was not told")
def swallows_an_outage(store, known, chunks):
    with suppress(ConnectionError):
        return refresh(store, known, chunks)
    return known


@wrong("refresh_chunks", "both text and metadata")
def ignores_case(store, known, chunks):
    return refresh(store, known, chunks, lambda chunk: content(chunk).lower())


@wrong("refresh_chunks", "both text and metadata")
def keeps_only_ascii(store, known, chunks):
    return refresh(store, known, chunks, lambda it: content(it).encode("ascii", "ignore").decode())
