"""The start-up file of a kernel that builds or tests a lesson: offline, and no deprecated calls."""

import warnings as _warnings

from langchain_core._api import LangChainDeprecationWarning as _LangChainDeprecation
from langgraph.warnings import LangGraphDeprecationWarning as _LangGraphDeprecation

from course_utils.offline import forced as _forced

# Importing langchain puts filters of its own first, so these come after the import.
_warnings.simplefilter("error", _LangChainDeprecation)
_warnings.simplefilter("error", _LangGraphDeprecation)

_offline = _forced()
_offline.__enter__()
