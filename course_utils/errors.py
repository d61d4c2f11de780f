"""The error that commands show without a traceback."""


class CourseError(Exception):
    """Something that the user can fix. The message names the cause and the fix."""
