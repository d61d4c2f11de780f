"""nbgrader's plug-ins, and the class grader in the order that a submission travels."""

from typing import TYPE_CHECKING

from course_utils.lazy import lazy_names
from course_utils.paths import put_programs_on_path

if TYPE_CHECKING:
    from course_utils.grading.config import configure as configure
else:
    __getattr__, __dir__ = lazy_names(__name__, {"configure": "config"})

put_programs_on_path()  # nbgrader runs `alembic` by name whenever it makes a gradebook.
