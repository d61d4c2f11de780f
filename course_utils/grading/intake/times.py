"""Times of submission, which an LMS writes in the teacher's language and with no time zone."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from course_utils.errors import CourseError


@cache
def _parser(order: str) -> Any:
    from dateparser.date import DateDataParser

    settings = {"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    return DateDataParser(settings=settings)


def read_time(text: str) -> str:
    """In ISO form. Empty if the text is no time, or could be two, as 05/01/2027 23:30 could."""
    if not re.search(r"\d:\d\d", text):
        return ""
    orders = ["DMY", "MDY"] if re.search(r"(?<![\d:])\d\d?[-./]\d\d?[-./]\d", text) else ["DMY"]
    if re.match(r"\d{4}", text):
        orders = ["YMD"]
    times = {_parser(order).get_date_data(text).date_obj for order in orders} - {None}
    return times.pop().isoformat() if len(times) == 1 else ""


def time_zone(name: str) -> ZoneInfo | None:
    """None stands for this computer's."""
    try:
        return ZoneInfo(name) if name else None
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise CourseError(f"{name!r} is no time zone. Give one such as Europe/Berlin.") from None


def in_utc(time: str, zone: str) -> datetime:
    """With no zone attached, as the gradebook keeps its times."""
    local = datetime.fromisoformat(time)
    return (
        local.replace(tzinfo=local.tzinfo or time_zone(zone)).astimezone(UTC).replace(tzinfo=None)
    )


def zone_remark(zone: str) -> str:
    if zone:
        return f"Times are read as {zone}."
    return (
        f"Times are read in this computer's time zone, {datetime.now().astimezone().tzname()}. "
        "If your LMS shows them in another, run this again with --timezone, such as Europe/Berlin."
    )
