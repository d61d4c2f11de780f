"""nbgrader's settings for this course."""

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "langgraph"
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "notebooks"
