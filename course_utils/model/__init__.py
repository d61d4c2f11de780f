"""The course's chat model and embeddings. docs/models.md describes them.

Names load on first use, so that `settings` can be imported without LangChain.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "get_model": "chat",
    "offline_model": "chat",
    "CutStream": "provider",
    "get_embeddings": "embeddings",
    "setting": "settings",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
