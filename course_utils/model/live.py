"""HTTP clients for a real provider. They hide the key, and stay offline during a check."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2

from course_utils import offline
from course_utils.model.provider import OfflineProvider

# Local servers take any word as a key, and hiding "ollama" would only garble their replies.
_SHORTEST_SECRET = 8


class LiveClient(httpx2.Client):
    def __init__(self, stand_in: OfflineProvider) -> None:
        super().__init__(follow_redirects=True)
        self._offline = httpx2.Client(transport=stand_in)

    def send(self, request: httpx2.Request, *, stream: bool = False, **kw: Any) -> httpx2.Response:
        if offline.is_forced():
            return self._offline.send(request, stream=stream)
        response = _without_key(request, super().send(request, stream=True, **kw))
        if not stream:
            response.read()
        return response


class AsyncLiveClient(httpx2.AsyncClient):
    def __init__(self, stand_in: OfflineProvider) -> None:
        # A kept connection belongs to one event loop, and a notebook uses several.
        super().__init__(follow_redirects=True, limits=httpx2.Limits(max_keepalive_connections=0))
        self._offline = httpx2.AsyncClient(transport=stand_in)

    async def send(
        self, request: httpx2.Request, *, stream: bool = False, **kw: Any
    ) -> httpx2.Response:
        if offline.is_forced():
            return await self._offline.send(request, stream=stream)
        response = _without_key(request, await super().send(request, stream=True, **kw))
        if not stream:
            await response.aread()
        return response


def _without_key(request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
    """The same response with the key blanked out, since a provider's error may quote it."""
    headers = response.headers.copy()
    for name in ("content-encoding", "content-length"):  # The new body is decoded, and shorter.
        headers.pop(name, None)
    key = request.headers.get("authorization", "").removeprefix("Bearer ").encode()
    body = _Redacted(response, key)
    return httpx2.Response(response.status_code, headers=headers, stream=body, request=request)


class _Redacted(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Passes on whole lines only, so that a key split between two packets is still found."""

    def __init__(self, response: httpx2.Response, key: bytes) -> None:
        self._response, self._key, self._held = response, key, bytearray()

    def __iter__(self) -> Iterator[bytes]:
        for data in self._response.iter_bytes():
            yield self._whole_lines(data)
        yield self._release()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for data in self._response.aiter_bytes():
            yield self._whole_lines(data)
        yield self._release()

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _whole_lines(self, data: bytes) -> bytes:
        lines, newline, rest = data.rpartition(b"\n")
        self._held += lines + newline
        ready = self._release() if newline else b""
        self._held += rest
        return ready

    def _release(self) -> bytes:
        data, self._held = bytes(self._held), bytearray()
        return data.replace(self._key, b"[key]") if len(self._key) >= _SHORTEST_SECRET else data
