"""Lists the files of a download, zip or folder, without trusting their names or sizes."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from course_utils.errors import CourseError
from course_utils.grading.wording import printable

MB = 1_000_000
MAX_DOWNLOAD_BYTES = 4_000 * MB
MAX_DOWNLOAD_FILES = 100_000
_MOST_NESTED = 40
_NAME_IS_UTF8 = 0x800
UNREADABLE = "\ufffd"  # In a name, it stands for a byte that is not in the encoding.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@dataclass(frozen=True)
class Entry:
    """One file. If there is a `refusal`, it says why the file must not be read."""

    path: PurePosixPath
    size: int
    read: Callable[[], bytes]
    refusal: str = ""

    @property
    def is_notebook(self) -> bool:
        return ".ipynb" in self.path.name.lower()

    @property
    def is_zip(self) -> bool:
        return self.path.suffix.lower() == ".zip"


class Unclear(CourseError):
    """It cannot be told whose some files are."""

    def __init__(self, cause: str) -> None:
        super().__init__(printable([f"Nothing was imported. {cause}"]))


def is_clutter(name: str) -> bool:
    """Whether a system or tool left this file or folder. A student's .env is one of them."""
    if name.startswith("."):
        return name != ".."
    return name in {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


def list_download(download: Path, encoding: str) -> list[Entry]:
    try:
        found = (_folder_entries if download.is_dir() else zip_entries)(download, encoding)
        entries = list(islice(found, MAX_DOWNLOAD_FILES + 1))
    except (*ZIP_ERRORS, OSError) as error:
        raise CourseError(
            f"{download} is not a folder or a readable zip file ({error}). Download it again."
        ) from error
    except LookupError:
        raise CourseError(f"{encoding!r} is no encoding. Give one such as cp850.") from None
    if len(entries) > MAX_DOWNLOAD_FILES or sum(e.size for e in entries) > MAX_DOWNLOAD_BYTES:
        raise CourseError(
            f"{download} holds more than {MAX_DOWNLOAD_FILES:,} files or "
            f"{MAX_DOWNLOAD_BYTES // MB:,} MB, so nothing was imported. Import it in parts."
        )
    return sorted(entries, key=lambda entry: entry.path)


def zip_entries(source: Path | io.BytesIO, encoding: str = "utf-8") -> Iterator[Entry]:
    """`encoding` is that of the names which the zip does not mark as UTF-8, as macOS does not."""
    archive = zipfile.ZipFile(source, metadata_encoding="latin-1")
    for info in archive.infolist():
        name = info.orig_filename
        if not info.flag_bits & _NAME_IS_UTF8:
            name = name.encode("latin-1").decode(encoding, errors="replace")
        name = name.replace("\\", "/")
        path = _composed(name)
        if path.parts and not name.endswith("/") and not any(map(is_clutter, path.parts)):
            yield Entry(path, info.file_size, partial(archive.read, info), _refusal(path, info))


def _refusal(path: PurePosixPath, info: zipfile.ZipInfo) -> str:
    if path.is_absolute() or ".." in path.parts or re.fullmatch("[A-Za-z]:", path.parts[0]):
        return "its path leads outside the folder"
    if len(path.parts) > _MOST_NESTED:
        return f"it lies more than {_MOST_NESTED} folders deep"
    if info.flag_bits & 1:
        return "it is protected by a password"
    # Only with these two does zipfile stop unpacking at the size that the entry declares.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "it is not packed with zip's usual method (deflate)"
    return ""


def _folder_entries(root: Path, encoding: str) -> Iterator[Entry]:
    pending = [root]
    while pending:
        for found in pending.pop().iterdir():
            if is_clutter(found.name):
                continue
            path = _composed(
                os.fsencode(found.relative_to(root).as_posix()).decode(encoding, errors="replace")
            )
            if found.is_symlink():
                yield Entry(path, 0, bytes, "it is a link, which could lead outside the folder")
            elif found.is_dir():
                pending.append(found)
            elif found.is_file():
                yield Entry(path, found.stat().st_size, found.read_bytes)


def _composed(name: str) -> PurePosixPath:
    """macOS spells é as e and an accent, and other systems as one character."""
    return PurePosixPath(unicodedata.normalize("NFC", name))
