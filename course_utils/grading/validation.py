"""Keeps `nbgrader validate` right when a check's cell is worth more or less than the check."""

from typing import Any

from nbgrader.preprocessors import NbGraderPreprocessor

from course_utils.notebook.cells import is_graded, points
from course_utils.notebook.results import saved_results
from course_utils.notebook.shapes import Cell


class ScaleScores(NbGraderPreprocessor):
    """Validate's last step: a check's score becomes its share of the cell's points."""

    def preprocess_cell(self, cell: Cell, resources: Any, index: int) -> tuple[Cell, Any]:
        for result in saved_results(cell)[-1:] if is_graded(cell) else []:
            for output in cell["outputs"]:
                if output["output_type"] == "execute_result":
                    share = result["score"] / result["max_score"]
                    output["data"]["text/plain"] = str(share * points(cell))
        return cell, resources


class NoteCheckPoints(NbGraderPreprocessor):
    """Records what an instructor's own check is worth, which the student's copy needs."""

    def preprocess_cell(self, cell: Cell, resources: Any, index: int) -> tuple[Cell, Any]:
        for result in saved_results(cell)[-1:] if is_graded(cell) else []:
            cell["metadata"].setdefault("criteria_points", int(result["max_score"]))
        return cell, resources
