"""On Binder the repository is the home folder, so JupyterLab reads this file."""

c = get_config()  # noqa: F821

c.LabApp.default_url = "/lab/tree/notebooks/index.ipynb"
