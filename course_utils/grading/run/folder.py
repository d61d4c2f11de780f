"""The files that lie beside a notebook when it runs."""

import shutil
from contextlib import suppress
from pathlib import Path

from course_utils.errors import CourseError
from course_utils.grading.repair.files import files_in, is_solved, read_submitted

Layout = dict[Path, Path]  # where each file is, by the name that it is to have


def layout_of(folder: Path) -> Layout:
    return {path.relative_to(folder): path for path in files_in(folder)}


def without_notebooks(layout: Layout) -> Layout:
    return {name: path for name, path in layout.items() if ".ipynb" not in str(name).lower()}


def without_solved(layout: Layout) -> Layout:
    return {name: path for name, path in layout.items() if not _is_solved(path)}


def _is_solved(path: Path) -> bool:
    with suppress(CourseError):
        return path.suffix == ".ipynb" and is_solved(read_submitted(path))
    return False


def merged(*layouts: Layout) -> Layout:
    """An earlier one wins, also where one has a file and another a folder of that name."""
    files: Layout = {}
    for layout in layouts:
        folders = {parent for name in files for parent in name.parents}
        files |= {
            name: path
            for name, path in layout.items()
            if name not in folders and not any(it in files for it in [name, *name.parents])
        }
    return files


def copy_into(folder: Path, layout: Layout) -> None:
    for name, path in layout.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
