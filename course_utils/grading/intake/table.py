"""The rows of a file that a spreadsheet program or an LMS saved."""

import csv
import io
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from turbohtml.detect import detect

from course_utils.errors import CourseError
from course_utils.grading.intake.files import MB

_MOST_BYTES = 50 * MB
_MOST_ROWS = 100_000
Rows = list[list[str]]


def readings(path: Path) -> Iterator[tuple[str, Rows]]:
    """Each way to read the file, with its separator: one per separator, or one per worksheet."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES // MB} MB")
        if zipfile.is_zipfile(path):
            yield from ((",", _tidy(rows)) for rows in _worksheets(path))
            return
        content = path.read_bytes()
        text = content.decode(detect(content).codec or "utf-8").removeprefix("\ufeff")
        csv.field_size_limit(_MOST_BYTES)  # Moodle's worksheet holds each student's online text.
        for separator in ",;\t|":
            lines = io.StringIO(text, newline="")
            yield separator, _tidy(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except (OSError, ValueError, KeyError, csv.Error, zipfile.BadZipFile) as error:
        raise CourseError(
            f"{path} cannot be read as a CSV or Excel (.xlsx) file: {error}"
        ) from error


def _worksheets(path: Path) -> Iterator[Iterable[Iterable[object]]]:
    import openpyxl

    with path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            yield sheet.iter_rows(values_only=True)


def _tidy(rows: Iterable[Iterable[object]]) -> Rows:
    texts = (["" if value is None else str(value) for value in row] for row in rows)
    tidied = ([unicodedata.normalize("NFC", text).strip() for text in row] for row in texts)
    found = list(islice(tidied, _MOST_ROWS + 1))
    if len(found) > _MOST_ROWS:
        raise ValueError(f"it has more than {_MOST_ROWS:,} rows")
    return found
