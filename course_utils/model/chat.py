"""Builds the `ChatOpenAI` that lessons and checks talk to."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import httpx2
import langchain_openai
from langchain_core.messages import BaseMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from course_utils import offline
from course_utils.model.live import AsyncLiveClient, LiveClient
from course_utils.model.provider import CONTEXT_WINDOW, OfflineProvider, ScriptItem
from course_utils.model.settings import apply_tracing, load_settings
from course_utils.model.tokens import prompt_tokens, split_tokens

# Given outright, so that no variable in the environment can change them.
_COMMON: dict[str, Any] = {
    "stream_usage": True,
    "http_socket_options": (),
    "openai_proxy": None,
    "output_version": None,
    "stream_chunk_timeout": None,
}


class ChatOpenAI(langchain_openai.ChatOpenAI):
    """Counts tokens without a download. Keeps its parent's name, which events show."""

    provider: OfflineProvider = Field(exclude=True, repr=False)

    def _use_responses_api(self, payload: dict[str, Any]) -> bool:
        # During a check the stand-in answers, and it knows only chat completions.
        return not offline.is_forced() and super()._use_responses_api(payload)

    def get_token_ids(self, text: str) -> list[int]:
        return [zlib.crc32(token.encode(errors="replace")) for token in split_tokens(text)]

    def get_num_tokens_from_messages(
        self, messages: Sequence[BaseMessage], tools: Sequence[Any] | None = None, **_: Any
    ) -> int:
        as_chat = self.model_copy(update={"use_responses_api": False})
        sent = as_chat._get_request_payload(messages)["messages"]
        return prompt_tokens(sent, map(convert_to_openai_tool, tools or ()))


def offline_model(
    script: Iterable[ScriptItem] = (), *, delay: float = 0.0, context_window: int = CONTEXT_WINDOW
) -> ChatOpenAI:
    """A model that is offline whatever .env says. `model.provider.requests` is what it was sent.

    Each request takes the next item of `script`, and the rules answer once that runs out. An item
    is text, an `AIMessage`, an error status such as 429, `CutStream()`, None for the rules' own
    reply, or a function from the request to one of these. `delay` is seconds a token.
    """
    provider = OfflineProvider(script, delay, context_window)
    return ChatOpenAI(
        model="offline",
        api_key="offline",  # type: ignore[arg-type]
        base_url="http://offline.invalid/v1",
        http_client=httpx2.Client(transport=provider),
        http_async_client=httpx2.AsyncClient(transport=provider),
        max_retries=0,
        provider=provider,
        use_responses_api=False,
        **_COMMON,
    )


def get_model() -> ChatOpenAI:
    """The course's chat model: offline, unless .env says `COURSE_MODEL=live`."""
    if offline.is_forced():
        return offline_model()
    apply_tracing()
    settings = load_settings()
    if not settings.live:
        return offline_model()
    stand_in = OfflineProvider()
    return ChatOpenAI(
        model=settings.model,
        api_key=settings.api_key,  # type: ignore[arg-type]
        base_url=settings.base_url,
        http_client=LiveClient(stand_in),
        http_async_client=AsyncLiveClient(stand_in),
        timeout=httpx2.Timeout(300, connect=10),
        provider=stand_in,
        use_responses_api=settings.uses_responses_api,
        **_COMMON,
    )
