"""The course's chat model and embeddings. docs/models.md describes them.

Names load on first use, so that `settings` can be imported without LangChain.
"""

from typing import TYPE_CHECKING

from course_utils.lazy import lazy_names

if TYPE_CHECKING:
    from course_utils.model.chat import get_model as get_model
    from course_utils.model.chat import offline_model as offline_model
    from course_utils.model.embeddings import get_embeddings as get_embeddings
    from course_utils.model.provider import CutStream as CutStream
    from course_utils.model.settings import setting as setting
else:
    _HOMES = {
        "get_model": "chat",
        "offline_model": "chat",
        "CutStream": "provider",
        "get_embeddings": "embeddings",
        "setting": "settings",
    }
    __all__ = list(_HOMES)
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
