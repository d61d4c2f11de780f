"""What this lesson's checks share."""

import inspect
from typing import Any

from course_utils.checking import Wrong


async def result(running: Any) -> Any:
    if not inspect.isawaitable(running):
        raise Wrong("Your answer must be an async def that returns its result, with no yield.")
    return await running
