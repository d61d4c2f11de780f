"""What Binder does with the repository, short of Docker."""

import os
import shutil
import subprocess
import sys
from urllib.parse import urljoin

import psutil
import pytest

from tests.browser.lab import jupyterlab

pytestmark = pytest.mark.release


def test_repo2docker_accepts_the_repository(repository, tmp_path):
    scripts = tmp_path / "env" / "bin"
    subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
    subprocess.run([scripts / "pip", "install", "-q", "jupyter-repo2docker"], check=True)
    options = ["--no-build", "--user-id", "1000", "--user-name", "jovyan"]
    plan = subprocess.check_output(
        [scripts / "jupyter-repo2docker", *options, repository], text=True
    )
    assert 'env update -p ${NB_PYTHON_PREFIX} --file "environment.yml"' in plan


def test_environment_runs_the_lessons_and_opens_on_the_index(repository, tmp_path):
    micromamba = shutil.which("micromamba") or pytest.skip("micromamba is not installed")
    create = [micromamba, "create", "-q", "-y", "-p", tmp_path / "env", "-f", "environment.yml"]
    subprocess.run(create, cwd=repository, check=True)
    python = tmp_path / "env" / "bin" / "python"
    # pytest comes with nbval. The project's own options need the test tools, so leave them out.
    lessons = [python, "-m", "pytest", "-q", "-o", "addopts=", "solutions"]
    subprocess.run(lessons, cwd=repository, check=True)

    with jupyterlab(repository, python, config=repository / ".jupyter") as lab:
        lab.wait_until_open("notebooks/index.ipynb")
        assert lab.nbgrader_tools() == ["Assignment List"]
        assert lab.page.request.get(urljoin(lab.page.url, "/server-proxy/servers-info")).ok
        lab.run_all()
        lab.open("notebooks/2_context/06_summarization.ipynb")
        lab.run_all()
        lab.notebook.get_by_text("not attempted").last.wait_for()
        ours = psutil.Process(os.getpid()).children(recursive=True)
        pythons = [process for process in ours if str(tmp_path / "env") in process.exe()]
        assert len(pythons) == 3, "the server and two kernels"
        assert sum(process.memory_info().rss for process in pythons) < 2 * 2**30
