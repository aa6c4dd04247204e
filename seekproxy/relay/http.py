"""The relay's requests to the outside."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager

import aiohttp
from yarl import URL

from channels.urls import BaseUrl
from seekproxy.relay.job import Network
from seekproxy.wire.compression import Undecodable, decompressor
from seekproxy.wire.limits import MAX_FRAME, TooLarge

FAILURES = (aiohttp.ClientError, TimeoutError, Undecodable, TooLarge)

_CONNECT_SECONDS = 30


def new_session() -> aiohttp.ClientSession:
    # One session serves every client, so it must carry nothing over from one to the next.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
    )


def post(
    session: aiohttp.ClientSession,
    network: Network,
    base: BaseUrl,
    target: str,
    headers: Iterable[tuple[str, str]],
    body: bytes,
) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
    return session.post(
        URL(f"{base}{target}", encoded=True),
        data=aiohttp.BytesPayload(body, content_type="application/json"),
        headers=[*headers, ("Accept-Encoding", "identity")],
        proxy=network.proxy_for(base),
        ssl=network.tls,
        timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=network.silence_limit),
        # A redirect could take the key to another host.
        allow_redirects=False,
    )


async def chunks(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    codec = decompressor(response.headers.get("Content-Encoding", ""))
    while chunk := await response.content.readany():
        for piece in codec.feed(chunk) if codec else [chunk]:
            yield piece


async def read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in chunks(response):
        body += chunk
        if len(body) > MAX_FRAME:
            raise TooLarge("the reply", MAX_FRAME)
    return bytes(body)


def describe(failure: Exception) -> str:
    """Some of aiohttp's messages quote a URL, and that of a proxy can hold its password."""
    if isinstance(failure, TimeoutError):
        return "it timed out"
    if isinstance(failure, aiohttp.ClientHttpProxyError):
        return f"the upstream proxy answered {failure.status}"
    if isinstance(failure, aiohttp.ClientConnectorError | Undecodable | TooLarge):
        return str(failure)
    return "the connection broke"
