"""The student's end of nbgrader's exchange, for a folder that may hold the lessons already.

Stock nbgrader takes any folder with the module's name for the instructor's release.
"""

import shutil
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from nbgrader.exchange import default

from course_utils.errors import CourseError
from course_utils.notebook.files import may_hold_work, read_notebook, write_notebook
from course_utils.student.merging import carry_over
from course_utils.student.work import shipped_cells
from course_utils.student.workspace import BEFORE_FETCH, FETCHED, stamp_of


def _version(path: Path) -> str | None:
    return stamp_of(path).get("fingerprint") if path.suffix == ".ipynb" else None


def _is_ours(release: Path) -> bool:
    """Another course may use the same exchange, and is left to nbgrader."""
    return any(map(_version, release.glob("*.ipynb")))


def _same(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and one.read_bytes() == other.read_bytes()


@dataclass
class _Module:
    release: Path
    folder: Path

    @property
    def fetched(self) -> Path:
        return self.folder.parent / FETCHED / self.folder.name

    @cached_property
    def versions(self) -> dict[Path, str | None]:
        """Each released file, with its fingerprint if it is a lesson."""
        files = (path for path in sorted(self.release.rglob("*")) if path.is_file())
        return {path.relative_to(self.release): _version(path) for path in files}

    def other_versions(self) -> list[Path]:
        """The student's lessons that were not made from this release."""
        return [
            name
            for name, version in self.versions.items()
            if version and (self.folder / name).exists() and _version(self.folder / name) != version
        ]

    def to_fetch(self) -> list[Path]:
        others = self.other_versions()
        return [
            name
            for name in self.versions
            if name in others
            or not (self.folder / name).exists()
            or not _same(self.release / name, self.fetched / name)
        ]

    def fetch(self) -> Path | None:
        """Returns the folder with the student's earlier files, if any had to be replaced."""
        numbered = (self.folder.parent / BEFORE_FETCH / f"{self.folder.name}-{n}" for n in count(1))
        backup = next(path for path in numbered if not path.exists())
        for name in self.to_fetch():
            source, mine = self.release / name, self.folder / name
            as_given = _same(mine, source) or _same(mine, self.fetched / name)
            if not as_given and may_hold_work(mine):
                _copy(mine, backup / name)
                self._merge(name)
            else:
                _copy(source, mine)
            _copy(source, self.fetched / name)
        return backup if backup.exists() else None

    def _merge(self, name: Path) -> None:
        source, target, last = self.release / name, self.folder / name, self.fetched / name
        try:
            mine, new = read_notebook(target), read_notebook(source)
        except CourseError:
            _copy(source, target)
            return
        is_from_last = last.exists() and _version(last) == _version(target)
        carry_over(mine, read_notebook(last)["cells"] if is_from_last else shipped_cells(mine), new)
        write_notebook(new, target)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


class List(default.ExchangeList):
    """Offers Fetch until the student has the release that is in the exchange now."""

    def parse_assignments(self) -> list[dict[str, Any]]:
        assignments = super().parse_assignments()
        for info in (it for it in assignments if it["status"] == "fetched"):
            release = Path(self.root, info["course_id"], "outbound", info["assignment_id"])
            if _is_ours(release) and _Module(release, Path(info["path"])).to_fetch():
                info["status"] = "released"
        return assignments

    def format_outbound_assignment(self, info: dict[str, Any]) -> str:
        remark = " (already downloaded)" if info["status"] == "fetched" else ""
        return f"{info['course_id']} {info['assignment_id']}{remark}"


class Fetch(default.ExchangeFetchAssignment):
    def init_dest(self) -> None:
        # Without this, a folder that exists is refused.
        self.replace_missing_files |= _is_ours(Path(self.src_path))
        super().init_dest()

    def do_copy(self, src: str, dest: str) -> None:
        if not _is_ours(Path(src)):
            super().do_copy(src, dest)
        elif backup := _Module(Path(src), Path(dest)).fetch():
            self.log.info("Your answers were kept. Your earlier files are in %s", backup)


class Submit(default.ExchangeSubmit):
    def check_filename_diff(self) -> None:
        if others := _Module(Path(self.release_path), Path(self.src_path)).other_versions():
            self.fail(
                f"Nothing was handed in. Your instructor has released another version of "
                f"{', '.join(map(str, others))}. Fetch it, which keeps your answers, and submit "
                f"again: nbgrader fetch_assignment {self.coursedir.assignment_id}"
            )
        super().check_filename_diff()
