"""What this lesson's checks share."""

from typing import Any

from course_utils.checking import Wrong, describe

APPROVE, REJECT = {"action": "approve"}, {"action": "reject"}
UNKNOWN = {"action": "approve later"}


def expect_question(question: Any, holds: dict[str, Any], diagnosis: str) -> None:
    if not isinstance(question, dict) or {key: question.get(key) for key in holds} != holds:
        raise Wrong(diagnosis, expected=describe(holds), got=describe(question))
