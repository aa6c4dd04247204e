"""The sender's way to the outside, which follows mitmproxy's options for its own connections."""

import asyncio
import importlib
import ssl
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import certifi
from cachetools import LRUCache, cached
from mitmproxy import connection, ctx

from channels.urls import BaseUrl
from seekproxy.proxy.chain import Chain
from seekproxy.upstream.http import Network, Send

if TYPE_CHECKING:
    from seekproxy.upstream.pool import Pool

_DEFAULT_SILENCE_LIMIT = 600


class Outside:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._pool: Pool | None = None
        self._closing: asyncio.Task[None] | None = None

    def running(self) -> None:
        # Importing aiohttp and loading the roots take a quarter of a second. In the background,
        # neither the start nor the first request waits for that.
        asyncio.get_running_loop().run_in_executor(None, _prepare, *_trust())

    def done(self) -> None:
        if self._pool:
            self._closing = asyncio.create_task(self._pool.close())

    def sender_for(self, client: connection.Client) -> Send:
        if not self._pool:
            from seekproxy.upstream.pool import Pool

            self._pool = Pool()
        network = Network(
            tls_for=_tls_for,
            proxy_for=partial(self._chain.proxy_url, client),
            silence_limit=getattr(ctx.options, "tcp_timeout", _DEFAULT_SILENCE_LIMIT),
        )
        return partial(self._pool.send, network)


def _prepare(file: str | None, folder: str | None, insecure: bool) -> None:
    importlib.import_module("seekproxy.upstream.pool")
    _tls_context(file, folder, insecure, None)


def _trust() -> tuple[str | None, str | None, bool]:
    options = ctx.options
    roots = options.ssl_verify_upstream_trusted_ca, options.ssl_verify_upstream_trusted_confdir
    return *roots, options.ssl_insecure


def _tls_for(origin: BaseUrl) -> ssl.SSLContext:
    certificate = None
    if ctx.options.client_certs:
        named = Path(ctx.options.client_certs).expanduser()
        certificate = next(filter(Path.is_file, (named, named / f"{origin.host}.pem")), None)
    return _tls_context(*_trust(), certificate)


# aiohttp reuses a connection only for the same context, so two threads must not each make one.
@cached(LRUCache(32), condition=threading.Condition())
def _tls_context(
    file: str | None, folder: str | None, insecure: bool, certificate: Path | None
) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif file or folder:
        cafile, capath = (Path(path).expanduser() if path else None for path in (file, folder))
        context.load_verify_locations(cafile, capath)
    else:
        context.load_verify_locations(certifi.where())
    if certificate:
        context.load_cert_chain(certificate)
    return context
