"""A flow's detour through the relay's server."""

import os
import ssl
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import certifi
from mitmproxy import connection, ctx, http

from channels.relay import RelaySettings
from channels.urls import BaseUrl
from seekproxy.proxy.chain import Chain
from seekproxy.proxy.keys import api_keys, real_fields
from seekproxy.proxy.plan import Plan
from seekproxy.proxy.report import Report
from seekproxy.relay.job import NOT_FORWARDED, Job, Network

if TYPE_CHECKING:
    from seekproxy.relay.server import Server

_SET_ANEW = {"host", "accept-encoding", "expect", "te", "proxy-authorization", "proxy-connection"}
_DEFAULT_SILENCE_LIMIT = 600


class NoSearchKey(Exception):
    pass


def search_key(settings: RelaySettings | None, request: http.Request) -> str:
    """A key goes only to the origin that it was meant for."""
    if settings is None:
        raise NoSearchKey("the relay section of the config is wrong")
    if settings.base_url.origin == _origin(request).origin and (own := api_keys(request)):
        return own[0]
    if not settings.key_env:
        raise NoSearchKey("the relay has another baseUrl than DeepSeek's, but no apiKeyEnv")
    if not (key := os.environ.get(settings.key_env, "").strip()):
        raise NoSearchKey(f"the relay needs {settings.key_env} in the proxy's environment")
    return key


class Relaying:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._server: Server | None = None

    def start(self) -> "Server":
        if not self._server:
            # aiohttp costs a fifth of a second and 10 MB, which only the relay's users pay.
            from seekproxy.relay.server import Server

            self._server = Server()
        return self._server

    def stop(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def divert(
        self,
        flow: http.HTTPFlow,
        plan: Plan,
        settings: RelaySettings,
        report: Report,
        on_refusal: Callable[[str], None],
    ) -> Callable[[], None]:
        """Send the flow to the relay. The function returned makes it look as it did before."""
        server, request = self.start(), flow.request
        key = search_key(settings, request)
        report.keys.append(key)
        fields = (
            (k.decode("latin-1"), v.decode(errors="replace"))
            for k, v in real_fields(request.headers)
        )
        job = Job(
            origin=_origin(request),
            target=request.path,
            headers=[(k, v) for k, v in fields if k.lower() not in NOT_FORWARDED | _SET_ANEW],
            body=plan.body or {},
            settings=settings,
            search_key=key,
            network=self._network(flow.client_conn),
            # The flow ends up showing the last round's request, with all that the model read.
            on_round=request.set_content,
            on_paid_call=report.paid_call,
            on_refusal=on_refusal,
            on_fault=report.fault,
        )
        path = server.offer(job)
        request.headers.pop("content-encoding", None)
        flow.request = http.Request.make("POST", f"http://127.0.0.1:{server.port}{path}")
        flow.request.host_header = "127.0.0.1"
        # In upstream mode, the old connection would lead to the user's proxy.
        flow.server_conn = connection.Server(address=None)

        def come_back() -> None:
            server.withdraw(path)
            flow.request = request

        return come_back

    def _network(self, client: connection.Client) -> Network:
        options = ctx.options
        roots = options.ssl_verify_upstream_trusted_ca, options.ssl_verify_upstream_trusted_confdir
        return Network(
            tls=False if options.ssl_insecure else _tls_context(*roots),
            proxy_for=partial(self._chain.proxy_url, client),
            silence_limit=getattr(options, "tcp_timeout", _DEFAULT_SILENCE_LIMIT),
        )


def _origin(request: http.Request) -> BaseUrl:
    return BaseUrl(request.scheme, request.host.lower(), request.port, "")


@lru_cache(maxsize=1)
def _tls_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Trusts what mitmproxy trusts."""
    if not file and not folder:
        file = certifi.where()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(
        Path(file).expanduser() if file else None, Path(folder).expanduser() if folder else None
    )
    return context
