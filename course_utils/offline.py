"""Keeps code from reaching other machines, as every check must."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

_LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1"}
_forced = False


def is_forced() -> bool:
    """Whether a live model must hand its requests to the offline provider."""
    return _forced


def stop_version_checks() -> None:
    """Left alone, an MCP server asks the internet for a newer fastmcp whenever it starts."""
    os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    if fastmcp := sys.modules.get("fastmcp"):  # It has read the environment already.
        fastmcp.settings.check_for_updates = "off"


def _refuse_outside(host: str | bytes | None) -> None:
    name = host.decode() if isinstance(host, bytes) else host
    if name not in _LOOPBACK:
        raise ConnectionRefusedError(f"This code runs offline, so it cannot reach {name}.")


@contextmanager
def forced() -> Iterator[None]:
    """Refuse outside connections, from every thread, until the block ends."""
    global _forced
    getaddrinfo, connect = socket.getaddrinfo, socket.socket.connect

    def local_getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
        _refuse_outside(host)
        return getaddrinfo(host, *args, **kwargs)

    def local_connect(self: socket.socket, address: Any) -> None:
        if isinstance(address, tuple):
            _refuse_outside(address[0])
        connect(self, address)

    before, _forced = _forced, True
    try:
        with (
            patch.object(socket, "getaddrinfo", local_getaddrinfo),
            patch.object(socket.socket, "connect", local_connect),
        ):
            yield
    finally:
        _forced = before
