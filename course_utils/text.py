"""What several parts do to plain text."""

from collections.abc import Collection


def common_start(texts: Collection[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    different = (at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(different, None)]
