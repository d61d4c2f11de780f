"""From a fresh clone to lesson 1 run, by the README's command and by pip, with cold caches."""

import os
import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from course_utils.paths import COURSE

WITH_PIP = "python3 -m venv .venv && .venv/bin/pip install -q -e . && .venv/bin/lgcourse start"
RUN_LESSON = ".venv/bin/jupyter execute notebooks/1_state/01_typed_state.ipynb"


def measure(label: str, command: str) -> float:
    with TemporaryDirectory() as folder:
        caches = {"PIP_CACHE_DIR": f"{folder}/pip", "UV_CACHE_DIR": f"{folder}/uv"}
        environment = os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""}
        clone = Path(folder, "course")
        subprocess.run(["git", "clone", "-q", COURSE, clone], check=True)

        def shell(line: str) -> str:
            return subprocess.check_output(
                line, shell=True, cwd=clone, env=environment, text=True, stderr=subprocess.STDOUT
            )

        start = time.perf_counter()
        shell(f"{command} --no-launch && {RUN_LESSON}")
        seconds = time.perf_counter() - start
        megabytes = shell("du -sm .venv").split()[0]
    print(f"{label:<12}{seconds:6.1f} s{megabytes:>6} MB")
    return seconds


def main() -> None:
    readme = (COURSE / "README.md").read_text()
    [command] = re.findall(r"(?m)^python3 -m venv .*lgcourse start$", readme)
    print(f"ratio       {measure('README', command) / measure('pip', WITH_PIP):6.2f}")


if __name__ == "__main__":
    main()
