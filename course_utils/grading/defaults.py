"""What the course changes in nbgrader without a setting, so that it reaches every course folder."""

from typing import Any

from nbgrader.apps import api
from nbgrader.exchange import ExchangeFactory
from nbgrader.utils import capture_log
from nbgrader.validator import Validator

from course_utils.grading.exchange import Collect, ReleaseFeedback
from course_utils.grading.validation import ScaleScores

_REFUSALS = ("ExchangeError: ", "NbGraderException: ")


def become_nbgraders_defaults() -> None:
    ExchangeFactory.collect.default_value = Collect
    ExchangeFactory.release_feedback.default_value = ReleaseFeedback
    Validator.preprocessors.default_args = ([*Validator.preprocessors.default(), ScaleScores],)
    api.capture_log = _log_for_formgrader


def _log_for_formgrader(app: Any) -> dict[str, Any]:
    """A refusal has said its cause in the log, so its traceback is left out."""
    result: dict[str, Any] = capture_log(app)
    if "log" in result and any(name in result.get("error", "") for name in _REFUSALS):
        del result["error"]
    return result
