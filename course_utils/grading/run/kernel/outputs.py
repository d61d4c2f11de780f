"""What a cell prints and displays, up to the limits: text and images, as HTML can hold a script."""

import io
from base64 import b64encode
from typing import Any

from IPython.core.displaypub import DisplayPublisher

from course_utils.notebook.shapes import Output

MOST_CHARACTERS = 20_000
_MOST_IMAGE_CHARACTERS = 500_000
_CHARACTERS_PER_DISPLAY = 100  # Even an empty one takes room.


class _Outputs:
    def __init__(self) -> None:
        self._items: list[Output] = []
        self.take()

    def take(self) -> list[Output]:
        taken, self._items = self._items, []
        self._text_left, self._image_left = MOST_CHARACTERS, _MOST_IMAGE_CHARACTERS
        return taken

    def _cut(self, text: str, extra: int = 0) -> str:
        left = self._text_left
        self._text_left -= len(text) + extra
        if left < 0:
            return ""
        return text if self._text_left >= 0 else text[:left] + "\n[The rest is cut.]\n"

    def print(self, text: str) -> None:
        # All of it is stdout, because nbgrader takes anything on stderr for a failed test.
        if text := self._cut(text):
            if not self._items or self._items[-1]["output_type"] != "stream":
                self._items.append({"output_type": "stream", "name": "stdout", "text": ""})
            self._items[-1]["text"] += text

    def show(self, bundle: dict[str, Any]) -> None:
        if self._text_left < 0:
            return
        data = {"text/plain": self._cut(str(bundle.get("text/plain", "")), _CHARACTERS_PER_DISPLAY)}
        if image := bundle.get("image/png"):
            image = b64encode(image).decode() if isinstance(image, bytes) else str(image)
            self._image_left -= len(image)
            if self._image_left >= 0:
                data["image/png"] = image
        if any(data.values()):
            self._items.append({"output_type": "display_data", "data": data, "metadata": {}})


outputs = _Outputs()


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        outputs.print(text)
        return len(text)


class Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        outputs.show(data)

    def clear_output(self, wait: bool = False) -> None:
        pass
