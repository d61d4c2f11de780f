"""A student's settings. `lgcourse start` points Jupyter here, and on Binder this is ~/.jupyter."""

from course_utils.student.jupyter import configure

c = get_config()  # noqa: F821
configure(c)

c.LabApp.default_url = "/lab/tree/notebooks/index.ipynb"  # `lgcourse start` gives its own.
# Each of these features would otherwise reach for the network.
c.LabApp.news_url = None
c.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
c.LabApp.extension_manager = "readonly"
