"""nbgrader's settings for this course. docs/grading.md explains the grader."""

from course_utils.grading.release import PREPROCESSORS

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "langgraph"
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "notebooks"

# Grading stops on a system that cannot confine students' code. Without confinement, their code
# can read and change all that you can, the solutions and the gradebook included.
c.Grader.confine = True
c.Grader.cell_seconds = 30
c.Grader.notebook_seconds = 300
c.Grader.megabytes = 2048

# These make `nbgrader autograde` and Formgrader give the scores that `lgcourse grade` gives.
c.Autograde.exporter_class = "course_utils.grading.plugins.RepairingExporter"
c.Autograde.sanitize_preprocessors = []
c.Autograde.autograde_preprocessors = ["course_utils.grading.plugins.RunAndScore"]

c.GenerateAssignment.preprocessors = [
    *PREPROCESSORS,
    "course_utils.grading.plugins.KeepCheckPoints",
]

# Without these, nbgrader's feedback and Formgrader run students' scripts in your browser.
c.GenerateFeedback.exporter_class = "course_utils.grading.report_feedback.FeedbackExporter"
c.HTMLExporter.sanitize_html = True
c.HTMLExporter.filters = {
    "clean_html": "course_utils.grading.report_html.clean",
    "markdown2html": "course_utils.grading.report_html.markdown",
}
