from collections.abc import Set
from random import Random
from typing import Any

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore

from course_utils.checking import Answer, Case, Exercise, Wrong, describe, expect, expect_type
from course_utils.checking.kit.conditions import PADDING
from course_utils.checking.kit.faults import MORE_THAN_A_PAGE, outages
from course_utils.checking.kit.restarts import earlier_process

Chunk = tuple[str, dict[str, str]]

refresh_chunks = Exercise(
    "refresh_chunks",
    hints=[
        "Make a dictionary from fingerprint to chunk. Its keys that are not in `known` are new, "
        "and the ids in `known` that are not among its keys are old.",
        "`json.dumps([chunk.page_content, chunk.metadata], sort_keys=True)` gives the same text "
        "for equal chunks. Take the fingerprint of that.",
        "Call `store.add_documents(new_chunks, ids=new_ids)` first, and `store.delete` after it.",
    ],
    errors={
        "ids must be the same length": "Give add_documents one id for each chunk that you add.",
        "must be encoded before hashing": "sha256 takes bytes. Call .encode() on the text.",
        "unhashable type: '(Document|dict)'": "A chunk or its metadata cannot be a key. Its "
        "fingerprint can.",
    },
)


def _chunk(text: str, source: str = "a.md", **more: str) -> Chunk:
    return text, {"source": source, **more}


_WRAP, _POST, _FOREIGN = _chunk("Wrapping is $3."), _chunk("Post is $5."), _chunk("Hi.", "other.md")


class _Meter(Embeddings):
    def __init__(self) -> None:
        self.embedded: list[str] = []
        self.error: Exception | None = None

    def embed_query(self, text: str) -> list[float]:
        return [1.0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if self.error and _POST[0] in texts:
            raise self.error
        self.embedded += texts
        return [[1.0] for _ in texts]


class _Shelf:
    """A store that someone else also uses, and the ids that the answer last returned."""

    def __init__(self) -> None:
        self.meter = _Meter()
        self.store = InMemoryVectorStore(self.meter)
        self.store.add_texts([_FOREIGN[0]], [_FOREIGN[1]], ids=["foreign"])
        self.known: set[str] = set()

    def held(self) -> list[Chunk]:
        entries = (it for key, it in self.store.store.items() if key != "foreign")
        return _in_order([(it["text"], it["metadata"]) for it in entries])

    def refresh(self, answer: Answer, chunks: list[Chunk]) -> None:
        self.meter.embedded.clear()
        documents = [Document(text, metadata=dict(metadata)) for text, metadata in chunks]
        got = answer(self.store, set(self.known), documents)
        self.known = set(got if isinstance(got, Set) else expect_type(got, set))
        if "foreign" not in self.store.store:
            raise Wrong("Someone else's document was deleted. Delete only ids that are in known.")
        held = self.held()
        wanted = _in_order([it for at, it in enumerate(chunks) if it not in chunks[:at]])
        if any(chunk not in held for chunk in wanted):
            why = "A chunk is missing. Does its id cover both text and metadata, just as they are?"
        elif any(chunk not in wanted for chunk in held):
            why = "An old chunk is still in the store, where a search can find it."
        else:
            why = "A chunk is stored twice."
        expect(held, wanted, why)
        if self.known != self.store.store.keys() - {"foreign"}:
            raise Wrong("Return the ids of all your chunks in the store, the unchanged ones too.")


def _in_order(chunks: list[Chunk]) -> list[Chunk]:
    return sorted(chunks, key=lambda chunk: (chunk[0], sorted(chunk[1].items())))


def _edited(rng: Random) -> Case:
    rules = [_chunk(f"Rule {n}.", rng.choice(["a.md", "b.md"])) for n in range(6)]
    return {"before": rng.sample(rules, 4), "after": rng.sample(rules, 3)}


@refresh_chunks.criterion(
    "leaves the store with just the present chunks",
    examples=[
        {"before": [_WRAP, _POST], "after": [_WRAP]},
        {"before": [_WRAP], "after": []},
        {"before": [_WRAP], "after": [_POST, _POST]},
        {"before": [_WRAP], "after": [_WRAP, _chunk(_WRAP[0], "b.md")]},
        {"before": [_chunk("Hi.", owner="everyone")], "after": [_chunk("Hi.", owner="maya")]},
        {"before": [_chunk("Hi.", to="maya")], "after": [_chunk("Hi.", writer="maya")]},
        {"before": [_chunk("Hi.", page1="2")], "after": [_chunk("Hi.", page="12")]},
        {"before": [_chunk("Use TEA5.")], "after": [_chunk("Use tea5."), _chunk("Use TEA5. ")]},
        {"before": [_chunk(f"{PADDING}$3")], "after": [_chunk(f"{PADDING}$4")]},
        {"before": [_chunk("It is £3.")], "after": [_chunk("It is €3."), ("No source.", {})]},
        {"before": [_chunk(f"Rule {n}.") for n in range(MORE_THAN_A_PAGE)], "after": [_WRAP]},
    ],
    generate=_edited,
    count=2,
    points=2,
)
def _is_fresh(answer: Answer, before: list[Chunk], after: list[Chunk]) -> None:
    shelf = _Shelf()
    for chunks in (before, after, before):
        shelf.refresh(answer, chunks)


@refresh_chunks.criterion("embeds only what is new, also after a restart")
def _is_thrifty(answer: Answer) -> None:
    def expect_embedded(chunks: list[Chunk], texts: list[str], why: str) -> None:
        shelf.refresh(answer, chunks)
        expect(shelf.meter.embedded, texts, why, show="embedded: {}".format)

    shelf, letter = _Shelf(), _chunk("Hi.", owner="maya")
    shelf.refresh(answer, [letter])
    expect_embedded([_POST, letter], [_POST[0]], "A chunk that was stored was embedded again.")
    reordered: Any = letter[0], dict(reversed(letter[1].items()))
    expect_embedded(
        [reordered], [], "Equal metadata can have its keys in another order. Sort them."
    )
    shelf = _Shelf()
    with earlier_process(answer) as earlier:
        shelf.refresh(earlier, [_WRAP])
    expect_embedded([_WRAP], [], "After a restart the id was different. Use hashlib, not hash.")


@refresh_chunks.criterion("keeps the old chunks when embedding fails")
def _adds_first(answer: Answer) -> None:
    for error in outages():
        shelf = _Shelf()
        shelf.refresh(answer, [_WRAP])
        shelf.meter.error = error
        new = [_chunk("Wrapping is $4."), _chunk(_POST[0], "b.md")]  # Only the second one fails.
        try:
            got = answer(shelf.store, set(shelf.known), [Document(a, metadata=b) for a, b in new])
        except type(error):
            old = [chunk for chunk in shelf.held() if chunk not in new]
            expect(old, [_WRAP], "The old chunks went before all the new ones came. Add first.")
        else:
            raise Wrong("Embedding failed, and the caller was not told.", got=describe(got))
