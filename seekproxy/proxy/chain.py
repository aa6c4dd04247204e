"""The user's own proxy. mitmproxy's upstream mode chains to it; this adds the exceptions."""

from collections.abc import Sequence
from urllib.parse import quote

from mitmproxy import connection, ctx, http
from mitmproxy.addonmanager import Loader
from mitmproxy.proxy import layer
from mitmproxy.proxy.mode_specs import UpstreamMode

from channels.urls import BaseUrl, is_loopback
from seekproxy.proxy.no_proxy import covers


class Chain:
    def load(self, loader: Loader) -> None:
        loader.add_option(
            "seekproxy_no_proxy",
            Sequence[str],
            [],
            "In upstream mode, the NO_PROXY entries to reach directly. Loopback always is.",
        )
        loader.add_option(
            "seekproxy_chain_http", bool, True, "In upstream mode, chain plain HTTP too."
        )

    def next_layer(self, data: layer.NextLayer) -> None:
        server = data.context.server
        if server.via and server.address and not server.connected:
            host, port = server.address[:2]
            if _is_direct("https", host, port):
                data.context.server = connection.Server(address=server.address)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        if not flow.server_conn.via or flow.server_conn.address:
            return
        # Outside a tunnel, only the outer proxy may be given a whole URL in the request line.
        target = BaseUrl(request.scheme, request.host, request.port, "")
        if _is_direct(*target.origin):
            flow.server_conn = connection.Server(address=None)
        request.authority = target.authority if _is_read_by_outer_proxy(flow) else ""

    def request(self, flow: http.HTTPFlow) -> None:
        drop_stray_password(flow)

    def proxy_url(self, client: connection.Client, target: BaseUrl) -> str | None:
        """The proxy for a request that we make ourselves on this client's behalf."""
        mode = client.proxy_mode
        if not isinstance(mode, UpstreamMode) or _is_direct(*target.origin):
            return None
        proxy = BaseUrl(mode.scheme, *mode.address, path="")
        if not ctx.options.upstream_auth:
            return str(proxy)
        return f"{proxy.scheme}://{quote(ctx.options.upstream_auth, safe=':')}@{proxy.authority}"


def drop_stray_password(flow: http.HTTPFlow) -> None:
    """mitmproxy adds the outer proxy's password to all plain HTTP, wherever that is going."""
    if ctx.options.upstream_auth and not _is_read_by_outer_proxy(flow):
        flow.request.headers.pop("proxy-authorization", None)


def _is_read_by_outer_proxy(flow: http.HTTPFlow) -> bool:
    in_a_tunnel = flow.server_conn.address is not None
    return bool(flow.server_conn.via) and flow.request.scheme == "http" and not in_a_tunnel


def _is_direct(scheme: str, host: str, port: int) -> bool:
    if is_loopback(host) or (scheme == "http" and not ctx.options.seekproxy_chain_http):
        return True
    return any(covers(entry, host, port) for entry in ctx.options.seekproxy_no_proxy)
