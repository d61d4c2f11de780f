import shutil
import subprocess

import pytest

from course_utils.paths import COURSE


@pytest.fixture
def repository(tmp_path):
    """A git repository of this working tree, as someone else would get it."""
    git = shutil.which("git") or pytest.skip("git is not installed")
    listing = [git, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    copy = tmp_path / "repository"
    for name in subprocess.check_output(listing, cwd=COURSE, text=True).split("\0"):
        if (COURSE / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(COURSE / name, copy / name)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Copy"]):
        subprocess.run([git, *arguments], cwd=copy, check=True)
    return copy
