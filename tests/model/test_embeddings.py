import math

import pytest
from langgraph.store.memory import InMemoryStore

from course_utils.model import get_embeddings

MEMORIES = [
    "Likes oolong.",
    "Is allergic to nuts.",
    "Lives in Leeds.",
    "Prefers email.",
    "The teapot arrived cracked.",
    "Is buying a gift for her mother.",
]


@pytest.mark.parametrize(
    ("query", "nearest"),
    [
        ("What do they enjoy drinking?", 0),
        ("food restrictions", 1),
        ("shipping address", 2),
        ("how to contact them", 3),
        ("damaged goods", 4),
        ("birthday present, mum", 5),
    ],
)
def test_a_store_finds_a_memory_that_shares_no_word_with_the_query(query, nearest):
    embeddings = get_embeddings()
    store = InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims, "fields": ["text"]})
    for number, text in enumerate(MEMORIES):
        store.put(("maya",), str(number), {"text": text})
    assert store.search(("maya",), query=query, limit=1)[0].value["text"] == MEMORIES[nearest]


@pytest.mark.parametrize("text", ["", "the", "乌龙茶 ☕", "oolong " * 500], ids=len)
def test_every_text_gets_a_unit_vector(text):
    embeddings = get_embeddings()
    vector = embeddings.embed_query(text)
    assert (len(vector), math.hypot(*vector)) == (embeddings.dims, pytest.approx(1))
