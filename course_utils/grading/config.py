"""The one call in a course's nbgrader_config.py."""

from traitlets.config import Config

from course_utils.grading.release import PREPROCESSORS

_HERE = "course_utils.grading"


def configure(c: Config) -> None:
    """Plug the course into nbgrader. A setting that comes after this call wins."""
    # These make `nbgrader autograde` and Formgrader give the scores that `lgcourse grade` gives.
    c.Autograde.exporter_class = f"{_HERE}.plugins.RepairingExporter"
    c.Autograde.sanitize_preprocessors = []
    c.Autograde.autograde_preprocessors = [f"{_HERE}.plugins.RunAndScore"]

    c.GenerateAssignment.preprocessors = [*PREPROCESSORS, f"{_HERE}.plugins.KeepCheckPoints"]

    # Without these, nbgrader's feedback and Formgrader run students' scripts in your browser.
    c.GenerateFeedback.exporter_class = f"{_HERE}.report_feedback.FeedbackExporter"
    c.HTMLExporter.sanitize_html = True
    c.HTMLExporter.filters = {
        "clean_html": f"{_HERE}.report_html.clean",
        "markdown2html": f"{_HERE}.report_html.markdown",
    }
