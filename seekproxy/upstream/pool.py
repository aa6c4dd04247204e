"""Connections to the outside, kept warm across clients so that a new one pays no handshake."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import aiohttp
from yarl import URL

from channels.urls import BaseUrl
from seekproxy.relay.transport import Unreachable
from seekproxy.upstream.http import Network, Outgoing, Reply

WARM_SECONDS = 65
_CONNECT_SECONDS = 30
_UNACKNOWLEDGED_SECONDS = 30
_PIECE = 2**18
_LONGEST_HEADER = 2**16
_FAILURES = (aiohttp.ClientError, OSError, ValueError)
_HUNG_UP = (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError)


class Pool:
    def __init__(self) -> None:
        reuse = aiohttp.TraceConfig()
        reuse.on_connection_reuseconn.append(_note_reuse)
        self._warm = _session(reuse, keepalive_timeout=WARM_SECONDS)
        # When one warm connection is dead, the others to that host most likely are too.
        self._fresh = _session(None, keepalive_timeout=0)

    async def close(self) -> None:
        await asyncio.gather(self._warm.close(), self._fresh.close())

    async def send(self, network: Network, request: Outgoing) -> Reply:
        connection = SimpleNamespace(was_warm=False)
        try:
            try:
                return _Reply(await _send(self._warm, network, request, connection))
            except _HUNG_UP as failure:
                # A message means that a part of the reply's head had come.
                partial = getattr(failure, "message", "")
                if not connection.was_warm or not isinstance(partial, str):
                    raise
                return _Reply(await _send(self._fresh, network, request, connection))
        except _FAILURES as failure:
            raise Unreachable(_describe(failure)) from None


class _Reply(Reply):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        super().__init__(response.status, response.reason or "", list(response.headers.items()))
        self._response = response

    async def _receive(self) -> bytes:
        try:
            return await self._response.content.readany()
        except (*_FAILURES, aiohttp.http.HttpProcessingError) as failure:
            raise Unreachable(_describe(failure)) from None

    def close(self) -> None:
        self._response.close()


def _session(trace: aiohttp.TraceConfig | None, keepalive_timeout: float) -> aiohttp.ClientSession:
    # One session serves every client, so it must carry nothing over from one to the next.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            limit=0, keepalive_timeout=keepalive_timeout, socket_factory=_new_socket
        ),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
        trace_configs=[trace] if trace else None,
        max_line_size=_LONGEST_HEADER,
        max_field_size=_LONGEST_HEADER,
    )


def _new_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """After a change of network a warm connection dies in silence, which Linux can notice."""
    new = socket.socket(*address[:3])
    if option := getattr(socket, "TCP_USER_TIMEOUT", None):
        with suppress(OSError):
            new.setsockopt(socket.IPPROTO_TCP, option, _UNACKNOWLEDGED_SECONDS * 1000)
    return new


async def _note_reuse(_: aiohttp.ClientSession, context: SimpleNamespace, __: object) -> None:
    context.trace_request_ctx.was_warm = True


async def _send(
    session: aiohttp.ClientSession, network: Network, request: Outgoing, connection: SimpleNamespace
) -> aiohttp.ClientResponse:
    body = request.body
    return await session.request(
        request.method,
        URL(f"{_in_full(request.origin)}{request.target}", encoded=True),
        data=_in_pieces(body) if len(body) > _PIECE else body or None,
        headers=[*request.headers, ("Content-Length", str(len(body)))] if body else request.headers,
        proxy=network.proxy_for(request.origin),
        ssl=network.tls_for(request.origin),
        timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=network.silence_limit),
        # A redirect could take the key to another host.
        allow_redirects=False,
        trace_request_ctx=connection,
    )


def _in_full(origin: BaseUrl) -> BaseUrl:
    """Clients take 127.1 for 127.0.0.1, as the system does, but aiohttp refuses it."""
    try:
        return replace(origin, host=socket.inet_ntoa(socket.inet_aton(origin.host)))
    except OSError:
        return origin


async def _in_pieces(body: bytes) -> AsyncIterator[memoryview]:
    """Copying and encrypting many megabytes in one go would hold up every other stream."""
    for start in range(0, len(body), _PIECE):
        yield memoryview(body)[start : start + _PIECE]
        await asyncio.sleep(0)


def _describe(failure: Exception) -> str:
    """Some of aiohttp's messages quote a URL, and that of a proxy can hold its password."""
    if isinstance(failure, TimeoutError):
        return "it timed out"
    if isinstance(failure, aiohttp.ClientHttpProxyError):
        return f"the upstream proxy answered {failure.status}"
    if isinstance(failure, aiohttp.ClientConnectorCertificateError):
        return str(failure.certificate_error)
    if isinstance(failure, aiohttp.ClientConnectorError):
        cause = failure.os_error
        words = "the connection was refused" if isinstance(cause, ConnectionRefusedError) else cause
        return f"cannot connect to {failure.host}:{failure.port}: {words}"
    if isinstance(failure, ValueError):
        return "the request's URL or one of its headers is not valid HTTP"
    return "the connection broke"
