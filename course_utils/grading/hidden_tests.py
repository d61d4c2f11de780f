"""What a student may see of a graded notebook."""

from course_utils.notebook.cells import about_cell
from course_utils.notebook.results import RESULT_MIME
from course_utils.notebook.shapes import Cell, Notebook, Output


def visible_source(cell: Cell) -> str:
    return about_cell(cell).get("without_hidden_tests", cell["source"])


def without_hidden_tests(notebook: Notebook) -> Notebook:
    return {**notebook, "cells": list(map(visible_part, notebook["cells"]))}


def visible_part(cell: Cell) -> Cell:
    """What an answer prints or raises can quote a hidden case, so that is left out too."""
    if (source := visible_source(cell)) == cell["source"]:
        return cell
    outputs = []
    for output in cell.get("outputs", []):
        if output["output_type"] == "error":
            outputs.append(output if _is_from(source, output) else _hidden_failure(output))
        elif output["output_type"] == "execute_result" and RESULT_MIME in output["data"]:
            outputs.append(output)
    return {**cell, "source": source, "outputs": outputs}


def _is_from(source: str, error: Output) -> bool:
    """A traceback starts with the test's own line. An error that the grader wrote has none."""
    line = error["traceback"][0].partition(", in <module>: ")[2]
    return not line or line in map(str.strip, source.splitlines())


def _hidden_failure(error: Output) -> Output:
    name, why = error["ename"], "a hidden test failed"
    return Output(output_type="error", ename=name, evalue=why, traceback=[f"{name}: {why}"])
