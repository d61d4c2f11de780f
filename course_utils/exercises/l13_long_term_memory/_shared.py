"""What counts as letting the caller see an error."""

from collections.abc import Iterator
from contextlib import contextmanager

from course_utils.checking import Wrong


@contextmanager
def may_raise(outage: Exception) -> Iterator[None]:
    """Suppresses an error of the outage's class, or one that the answer raised from the outage."""
    try:
        yield
    except Wrong:
        raise
    except Exception as error:
        if not isinstance(error, type(outage)) and outage not in (
            error.__cause__,
            error.__context__,
        ):
            raise
