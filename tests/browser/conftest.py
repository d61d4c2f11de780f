import pytest
from click.testing import CliRunner

from course_utils.cli import main
from tests.browser.lab import jupyterlab


# Not for the session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """JupyterLab on a student's new folder."""
    folder = tmp_path_factory.mktemp("course")
    started = CliRunner().invoke(main, ["start", "--no-launch", str(folder)])
    assert started.exit_code == 0, started.output
    with jupyterlab(folder) as lab:
        yield lab
