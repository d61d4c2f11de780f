"""What running a cell left in it: the results of checks, and errors."""

from typing import Any

from course_utils.notebook.shapes import Cell, Output, SavedResult

RESULT_MIME = "application/vnd.lgcourse.result+json"


def saved_results(cell: Cell) -> list[SavedResult]:
    """Those that are whole. A student's file or kernel can hold anything under our MIME type."""
    bundles = (output.get("data") for output in _outputs(cell))
    found: list[Any] = [data.get(RESULT_MIME) for data in bundles if isinstance(data, dict)]
    return [result for result in found if _is_whole(result)]


def saved_errors(cell: Cell) -> list[Output]:
    return [output for output in _outputs(cell) if output.get("output_type") == "error"]


def _outputs(cell: Cell) -> list[Output]:
    outputs = cell.get("outputs")
    return [it for it in outputs if isinstance(it, dict)] if isinstance(outputs, list) else []


def _is_whole(result: Any) -> bool:
    match result:
        case {
            "exercise": str(),
            "status": "passed" | "failed" | "not_attempted",
            "score": int() | float() as score,
            "max_score": int() | float() as most,
            "criteria": list() as criteria,
        }:
            return 0 <= score <= most and all(map(_is_criterion, criteria))
    return False


def _is_criterion(criterion: Any) -> bool:
    match criterion:
        case {"name": str(), "passed": bool(), "diagnosis": str() | None}:
            return True
    return False
