"""A vector store for the retrieval lesson that does not make every student install NumPy."""

import heapq
import math
from collections.abc import Callable

from langchain_core.documents import Document
from langchain_core.vectorstores import InMemoryVectorStore


def _cosine(first: list[float], second: list[float]) -> float:
    lengths = math.hypot(*first) * math.hypot(*second)
    return sum(a * b for a, b in zip(first, second, strict=True)) / lengths if lengths else 0.0


class PlainVectorStore(InMemoryVectorStore):
    """LangChain's `InMemoryVectorStore`, with its scores computed in plain Python."""

    def _similarity_search_with_score_by_vector(
        self, embedding: list[float], k: int = 4, filter: Callable[[Document], bool] | None = None
    ) -> list[tuple[Document, float, list[float]]]:
        stored = zip(self.get_by_ids(list(self.store)), self.store.values(), strict=True)
        scored = [
            (document, _cosine(embedding, entry["vector"]), entry["vector"])
            for document, entry in stored
            if filter is None or filter(document)
        ]
        return heapq.nlargest(k, scored, key=lambda found: found[1])
