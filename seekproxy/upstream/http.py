"""Requests to the outside and their replies. `pool.py` makes them; this imports no aiohttp."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from channels.urls import BaseUrl
from seekproxy.relay.transport import HttpReply, HttpRequest, Unreachable
from seekproxy.wire.compression import Decompressor, Undecodable, decompressor
from seekproxy.wire.limits import MAX_FRAME, TooLarge

Headers = list[tuple[str, str]]

_OF_THE_CONNECTION = {
    *("connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "expect"),
    *("proxy-authorization", "proxy-connection"),
}


def header(headers: Headers, name: str) -> str:
    return next((value for key, value in headers if key.lower() == name), "")


def without(headers: Headers, *names: str) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


def end_to_end(headers: Headers) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in _OF_THE_CONNECTION]


@dataclass(frozen=True)
class Outgoing:
    method: str
    origin: BaseUrl
    target: str = field(repr=False)
    headers: Headers = field(repr=False)
    body: bytes = field(repr=False)


@dataclass(frozen=True)
class Network:
    """How the user has told mitmproxy to reach the outside."""

    tls_for: Callable[[BaseUrl], ssl.SSLContext]
    proxy_for: Callable[[BaseUrl], str | None]
    silence_limit: float


class Reply(ABC):
    """Every way of reading it raises Unreachable, and gives no bytes only at the end."""

    def __init__(self, status: int, reason: str, headers: Headers) -> None:
        self.status = status
        self.reason = reason
        self.headers = headers
        self._codec: Decompressor | None = None
        self._pieces: Iterator[bytes] = iter(())
        self._peeked = b""

    @abstractmethod
    async def _receive(self) -> bytes: ...

    @abstractmethod
    def close(self) -> None:
        """Give the connection back if the reply was read to its end, and else hang up."""

    def decode(self) -> bool:
        """From now on, undo the content encoding. False if it is unknown."""
        try:
            self._codec = self._codec or decompressor(header(self.headers, "content-encoding"))
        except Undecodable:
            return False
        self.headers = without(self.headers, "content-encoding", "content-length")
        return True

    async def read(self) -> bytes:
        if self._peeked:
            chunk, self._peeked = self._peeked, b""
            return chunk
        return await (self._receive_decoded() if self._codec else self._receive())

    async def _receive_decoded(self) -> bytes:
        assert self._codec
        try:
            while not (piece := next(filter(None, self._pieces), b"")):
                if not (chunk := await self._receive()):
                    break
                self._pieces = self._codec.feed(chunk)
        except Undecodable as damage:
            raise Unreachable(str(damage)) from None
        return piece

    async def peek(self) -> bytes:
        """All that has been peeked at, and one more piece if there is one. It stays unread."""
        self._peeked += await (self._receive_decoded() if self._codec else self._receive())
        return self._peeked

    async def read_all(self, limit: int = MAX_FRAME) -> bytes:
        body = bytearray()
        while chunk := await self.read():
            body += chunk
            if len(body) > limit:
                raise Unreachable(str(TooLarge("the reply", limit)))
        return bytes(body)


class Send(Protocol):
    async def __call__(self, request: Outgoing) -> Reply:
        """Raises Unreachable."""


async def fetch(send: Send, request: HttpRequest) -> HttpReply:
    """An engine's call, over the same warm connections as the model's."""
    origin, target = replace(request.base, path=""), request.base.path + request.target
    headers = list(request.headers.items())
    reply = await send(Outgoing(request.method, origin, target, headers, request.body or b""))
    try:
        if not reply.decode():
            raise Unreachable("its content encoding is unknown")
        body = await reply.read_all()
    finally:
        reply.close()
    return HttpReply(reply.status, {name.lower(): value for name, value in reply.headers}, body)
