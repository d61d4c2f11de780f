"""A short way from a model to its offline provider, for checks, which make thousands of calls.

Building and parsing HTTP takes longer than the rest of a call. Only a plain request that gets a
whole reply skips them. Faults and all other requests still meet OpenAI's own client.
"""

import json
from contextlib import aclosing, closing
from functools import cache
from types import SimpleNamespace
from typing import Any

import httpx2
from openai.types.chat import ChatCompletion

from course_utils.model.chat import ChatOpenAI, offline_model
from course_utils.model.provider import OfflineProvider, Writer, response_to
from course_utils.model.wire import Json

_PLAIN = {"model", "messages", "tools", "tool_choice", "stream", "stream_options"}


def made_direct(model: ChatOpenAI) -> ChatOpenAI:
    model.client = _Completions(model.provider, model.root_client)
    model.async_client = _AsyncCompletions(model.provider, model.root_async_client)
    # LangChain would describe each new model for its callbacks, field by field.
    vars(model)["_serialized"] = _description()
    return model


@cache
def _description() -> Json:
    return offline_model()._serialized


def _parsed(reply: Json) -> Any:
    return SimpleNamespace(parse=lambda: ChatCompletion.model_validate(reply))


class _Completions:
    """What LangChain uses of `chat.completions`: `create` for a stream, and the raw one if not."""

    _http: Any = httpx2.Client

    def __init__(self, provider: OfflineProvider, client: Any) -> None:
        self._provider, self._client = provider, client
        self.with_raw_response = self

    def create(self, **payload: Any) -> Any:
        way = self._way_for(payload)
        if not isinstance(way, Writer):
            return way.create(**payload)
        return closing(way.parts()) if payload["stream"] else _parsed(*way.parts())

    def _way_for(self, payload: Json) -> Any:
        client = self._client
        if payload.keys() <= _PLAIN and (body := _as_sent(payload)):
            outcome = self._provider.answer(body)
            if isinstance(outcome, Writer) and outcome.cut_after is None:
                return outcome
            replay = httpx2.MockTransport(lambda _: response_to(outcome))
            client = client.with_options(http_client=self._http(transport=replay))
        completions = client.chat.completions
        return completions if payload.get("stream") else completions.with_raw_response


class _AsyncCompletions(_Completions):
    _http = httpx2.AsyncClient

    async def create(self, **payload: Any) -> Any:
        way = self._way_for(payload)
        if not isinstance(way, Writer):
            return await way.create(**payload)
        if payload["stream"]:
            return aclosing(way.aparts())
        return _parsed(*[part async for part in way.aparts()])


def _as_sent(payload: Json) -> Json | None:
    try:
        return json.loads(json.dumps(payload, ensure_ascii=False, allow_nan=False).encode())
    except TypeError, ValueError:  # The client has its own way with these, or its own error.
        return None
