"""nbgrader's settings for this course. docs/grading.md explains the grader."""

from course_utils.grading import configure

c = get_config()  # noqa: F821
configure(c)

c.CourseDirectory.course_id = "langgraph"
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "notebooks"

# Grading stops on a system that cannot confine students' code. Without confinement, their code
# can read and change all that you can, the solutions and the gradebook included.
c.Grader.confine = True
c.Grader.cell_seconds = 30
c.Grader.notebook_seconds = 300
c.Grader.megabytes = 2048
