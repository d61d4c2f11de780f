"""What this lesson's checks share."""

from typing import Any


def call(name: str, number: int = 1, **args: Any) -> dict[str, Any]:
    return {"name": name, "args": args, "id": f"call_{number}"}
