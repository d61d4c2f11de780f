"""Embeddings from a small built-in thesaurus, for showing semantic search with no download."""

import hashlib
import math

from langchain_core.embeddings import Embeddings

from course_utils.model.words import kinds_of, meanings

# Each meaning is spread over several places, so that two which share one place stay far apart.
_PLACES = 8
_KIND_WEIGHT = 0.7


class OfflineEmbeddings(Embeddings):
    """Texts are close when they share words, synonyms or kinds (oolong and coffee are drinks).

    Nothing is learned. Word order is ignored, and a word outside the thesaurus matches only itself.
    """

    dims = 512

    def embed_query(self, text: str) -> list[float]:
        own = meanings(text) or {text}
        weights = dict.fromkeys(kinds_of(own), _KIND_WEIGHT) | dict.fromkeys(own, 1.0)
        vector = [0.0] * self.dims
        for label, weight in sorted(weights.items()):
            digest = hashlib.sha256(label.encode(errors="replace")).digest()
            for start in range(0, 2 * _PLACES, 2):
                place, sign = divmod(int.from_bytes(digest[start : start + 2]), 2)
                vector[place % self.dims] += weight if sign else -weight
        length = math.hypot(*vector)
        return [value / length for value in vector]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]


def get_embeddings() -> OfflineEmbeddings:
    """The course's embeddings, which are offline even when the chat model is live."""
    return OfflineEmbeddings()
