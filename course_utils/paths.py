"""Where the course's own notebooks are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the course inside the package; a checkout has it beside the package.
COURSE = PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent
SOLUTIONS = COURSE / "solutions"
NOTEBOOKS = COURSE / "notebooks"


def lessons_in(folder: Path) -> list[Path]:
    """Every `<module>/<lesson>.ipynb` under `folder`, in teaching order."""
    return sorted(folder.glob("[!.]*/[!.]*.ipynb"))
