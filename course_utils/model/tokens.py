"""A token count that needs no download: about one token a word, as with real tokenizers."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

_TOKEN = re.compile(r" ?[A-Za-z]{1,12}| ?\d{1,3}| ?\S|\s+")
# A provider wraps each message, and opens the reply, with a few tokens of its own.
_FRAMING = 3


def split_tokens(text: str) -> list[str]:
    """Pieces that join up to `text` again."""
    return _TOKEN.findall(text)


def text_of(message: Mapping[str, Any]) -> str:
    """The text of a message in OpenAI's format, whose content may be a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part if isinstance(part, str) else part.get("text", "") for part in content)


def message_tokens(message: Mapping[str, Any]) -> int:
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    texts = [text_of(message), *(call[part] for call in calls for part in ("name", "arguments"))]
    return sum(len(split_tokens(text)) for text in texts)


def prompt_tokens(messages: Iterable[Mapping[str, Any]], tools: Iterable[Mapping] = ()) -> int:
    """The size of a request. The descriptions of bound tools are part of it."""
    definitions = (json.dumps(tool, ensure_ascii=False) for tool in tools)
    return (
        _FRAMING
        + sum(_FRAMING + message_tokens(message) for message in messages)
        + sum(len(re.findall(r"\w+", definition)) for definition in definitions)
    )
