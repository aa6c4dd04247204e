"""`http://127.0.0.1:PORT/<source>/...`, for clients that take a base URL but no certificate."""

import re
from urllib.parse import unquote, urlsplit

from mitmproxy import connection, ctx, http
from mitmproxy.proxy import layer

from channels.table import TargetInDoubt
from channels.urls import BaseUrl, is_loopback
from seekproxy.proxy import answers, log
from seekproxy.proxy.settings import Settings
from seekproxy.proxy.tally import Tally

CLIENT_URL = "seekproxy_client_url"
"""The key in a flow's metadata of the URL that its client asked for, without the query."""

_TO_A_SERVER = re.compile(rb"[A-Z]+ /")
_SOURCE_AND_REST = re.compile(r"/*([^/?]*)(.*)")


class BaseUrls:
    def __init__(self, settings: Settings, tally: Tally) -> None:
        self._tally = tally
        self._settings = settings
        self._talking_to_us: set[str] = set()

    def next_layer(self, data: layer.NextLayer) -> None:
        # By the time of the HTTP hooks, `POST /x` with a foreign Host looks exactly like a proxy
        # request for that host. Only the first bytes tell them apart.
        client = data.context.client
        as_proxy = client.proxy_mode.type_name in ("regular", "upstream")
        if as_proxy and not data.context.server.address and _TO_A_SERVER.match(data.data_client()):
            self._talking_to_us.add(client.id)

    def client_disconnected(self, client: connection.Client) -> None:
        self._talking_to_us.discard(client.id)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request, client = flow.request, flow.client_conn
        to_our_port = request.port == client.sockname[1] and _is_us(request.host, client)
        if not flow.live or not (to_our_port or client.id in self._talking_to_us):
            return
        if client.proxy_mode.type_name == "reverse":
            return
        if _is_foreign(request, client):
            self._refuse(
                flow, 403, "a base URL takes no foreign Origin, and no Host but our address"
            )
            return
        source, rest = _SOURCE_AND_REST.findall(request.path)[0]
        table = self._settings.table()
        try:
            target = table.target(unquote(source).lower())
        except TargetInDoubt as doubt:
            self._refuse(flow, 503, f"nothing was sent on, as the target is in doubt: {doubt}")
            return
        if target:
            _reroute(flow, target, rest)
        else:
            sources = ", ".join(f"/{name}" for name in table.sources)
            self._refuse(flow, 404, f"a base URL starts with the name of a source: {sources}")

    def _refuse(self, flow: http.HTTPFlow, status: int, message: str) -> None:
        log.warning(message)
        self._tally.skipped(message)
        flow.request.stream = False
        flow.response = answers.error(status, message)
        flow.comment = f"seekproxy: {message}"


def _is_us(host: str, client: connection.Client) -> bool:
    return is_loopback(host) or host in (client.sockname[0], ctx.options.listen_host)


def _is_foreign(request: http.Request, client: connection.Client) -> bool:
    """Any web page can send requests to a loopback port, under its own name by DNS rebinding."""
    host = request.host_header or ""
    try:
        named_us = _is_us(urlsplit(f"//{host}").hostname or request.host, client)
    except ValueError:
        return True
    return not named_us or request.headers.get("origin", f"http://{host}") != f"http://{host}"


def _reroute(flow: http.HTTPFlow, target: BaseUrl, rest: str) -> None:
    request = flow.request
    flow.metadata[CLIENT_URL] = request.url.partition("?")[0]
    request.scheme, request.host, request.port = target.origin
    request.host_header = target.authority
    rest = f"/{rest.lstrip('/')}"
    # Anthropic's SDKs add /v1 themselves, and so do many people.
    base = target.path.removesuffix("/v1") if rest.startswith("/v1/") else target.path
    request.path = base + rest
    request.headers.pop("proxy-authorization", None)
