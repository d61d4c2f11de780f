"""Lists and numbers in what the instructor reads."""

from collections.abc import Collection, Iterable
from itertools import islice


def some_of(names: Collection[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(islice(names, most)) + more


def listed(heading: str, lines: Collection[str]) -> list[str]:
    """Nothing at all if there are no lines."""
    return [heading, *(f"  {line}" for line in lines)] if lines else []


def printable(lines: Iterable[str]) -> str:
    """Students choose their files' names, which must not steer the terminal."""
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def number(value: float) -> str:
    return f"{value:z.2f}".rstrip("0").rstrip(".")
