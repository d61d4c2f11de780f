import pytest

from tests.browser.lab import jupyterlab


# Not for the session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """JupyterLab on a student's new folder."""
    with jupyterlab(tmp_path_factory.mktemp("course"), student=True) as lab:
        lab.wait_until_open("index.ipynb")
        yield lab
