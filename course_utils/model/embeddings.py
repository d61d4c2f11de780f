"""The course's embeddings: a small built-in thesaurus, or a trained model for those who ask."""

import hashlib
import math
import os

from langchain_core.embeddings import Embeddings

from course_utils import offline
from course_utils.errors import CourseError
from course_utils.model.words import kinds_of, meanings

# Each meaning is spread over several places, so that two which share one place stay far apart.
_PLACES = 8
_KIND_WEIGHT = 0.7
_MINILM = "Xenova/all-MiniLM-L6-v2"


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


class MiniLMEmbeddings(Embeddings):
    """A trained model, which is downloaded once (90 MB) and then runs on this machine."""

    dims = 384

    def __init__(self) -> None:
        # Left alone, these libraries report their use to their makers. They read this as they load.
        os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
        try:
            from fastembed import TextEmbedding
            from fastembed.common.model_description import ModelSource, PoolingType
            from huggingface_hub.constants import HF_HUB_CACHE
        except ImportError as error:
            raise CourseError(
                "The trained model needs the course's embeddings extra, and Python 3.14. "
                "Run %pip install fastembed in a cell, and restart the kernel."
            ) from error
        if all(known["model"] != _MINILM for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                _MINILM, PoolingType.MEAN, True, ModelSource(hf=_MINILM), self.dims
            )
        try:
            # fastembed's own default is the temporary folder, which a restart may empty.
            self._model = TextEmbedding(_MINILM, HF_HUB_CACHE, local_files_only=offline.is_forced())
        except Exception as error:
            raise CourseError(
                f"Cannot load {_MINILM}. Its first use needs a connection to Hugging Face. {error}"
            ) from error

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [vector.tolist() for vector in self._model.embed(texts)]


def get_embeddings(*, trained: bool = False) -> OfflineEmbeddings | MiniLMEmbeddings:
    """The thesaurus, even when the chat model is live. Only `trained=True` downloads anything."""
    return MiniLMEmbeddings() if trained else OfflineEmbeddings()
