"""Our port is a proxy and a server at once. This tells which of the two a request is for."""

import re

from mitmproxy import connection, ctx, http
from mitmproxy.proxy import layer

from channels.urls import is_loopback

_TO_A_SERVER = re.compile(rb"[A-Z]+ /")


class Listener:
    def __init__(self) -> None:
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

    def is_addressed(self, flow: http.HTTPFlow) -> bool:
        """Whether the request is for our port as a server, which makes its URL a base URL."""
        request, client = flow.request, flow.client_conn
        if client.proxy_mode.type_name == "reverse" or request.method == "CONNECT":
            return False
        to_our_port = request.port == client.sockname[1] and is_our_name(request.host, client)
        return to_our_port or client.id in self._talking_to_us


def is_our_name(host: str, client: connection.Client) -> bool:
    return is_loopback(host) or host in (client.sockname[0], ctx.options.listen_host)
