"""nbgrader plug-ins and the class grader. Nothing that a student imports loads this."""

from course_utils.paths import put_programs_on_path

put_programs_on_path()  # nbgrader runs `alembic` by name whenever it makes a gradebook.
