"""What this lesson's checks share."""

from typing import Any

Values = dict[str, Any]
