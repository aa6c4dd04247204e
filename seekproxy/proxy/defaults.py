"""Safer defaults than mitmproxy's own, which are meant for a debugging tool."""

import os

from mitmproxy import connection, ctx, exceptions
from mitmproxy.proxy.mode_specs import ProxyMode
from mitmproxy.proxy.server_hooks import ServerConnectionHookData
from mitmproxy.utils import human

from channels.urls import is_loopback
from seekproxy.proxy import log
from seekproxy.wire.limits import MAX_REQUEST

_LISTENING_MODES = ("regular", "upstream", "reverse", "socks5")


def _listens_everywhere(mode: ProxyMode) -> bool:
    named = ctx.options.listen_host or mode.custom_listen_host
    return mode.type_name in _LISTENING_MODES and not named


def _on_loopback(spec: str) -> str:
    mode = ProxyMode.parse(spec)
    if not _listens_everywhere(mode):
        return spec
    head = spec if mode.custom_listen_port is None else spec.rpartition("@")[0]
    return f"{head}@127.0.0.1:{mode.listen_port(ctx.options.listen_port)}"


def stream_limit() -> int:
    """The size from which mitmproxy sends a request on before we have seen its body."""
    return human.parse_size(ctx.options.stream_large_bodies) or MAX_REQUEST


class SafeDefaults:
    def __init__(self) -> None:
        self._narrowed = False

    def configure(self, updated: set[str]) -> None:
        options = ctx.options
        kinds = {ProxyMode.parse(spec).type_name for spec in options.mode}
        unsafe = options.upstream_auth and kinds >= {"upstream", "reverse"}
        # Raised within one of the changes below, an error would have it undone and redone for ever.
        if unsafe and updated & {"mode", "upstream_auth"}:
            raise exceptions.OptionsError(
                "With a reverse listener, upstream_auth would send the proxy's password to the "
                "API host. Use a base URL such as http://127.0.0.1:8080/deepseek instead."
            )
        if "mode" in updated and (modes := list(map(_on_loopback, options.mode))) != options.mode:
            # On Python 3.11 this comes before the port opens. It must: a connection that is
            # accepted while the port is being bound anew would hang there.
            self._narrowed = True
            options.mode = modes
        # On HTTP/2, mitmproxy buffers without bound for a stalled client, kills streams on a
        # graceful GOAWAY, and lets a broken reply look complete.
        if options.http2:
            options.http2 = False
        if options.stream_large_bodies is None:
            options.stream_large_bodies = str(MAX_REQUEST)

    def running(self) -> None:
        modes = list(ctx.options.mode)
        if self._narrowed:
            # Where the port opened before the script loaded, setting the mode binds it anew.
            ctx.options.mode = modes
            log.info("listening on 127.0.0.1 only; --listen-host names another address")
        if ctx.options.ssl_insecure:
            log.warning("ssl_insecure is on: whoever poses as an API host will get your key")
        outer = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")
        chained = any(spec.startswith("upstream") for spec in modes)
        if outer and not chained and not _has_our_port(outer):
            log.warning("mitmproxy ignores HTTPS_PROXY; `seekproxy serve` would chain to it")

    def client_connected(self, client: connection.Client) -> None:
        if _listens_everywhere(client.proxy_mode) and not is_loopback(client.peername[0]):
            client.error = "seekproxy listens on loopback only"

    def server_connect(self, data: ServerConnectionHookData) -> None:
        # A plain mitmweb 11 has no password, and shows every prompt to whoever reaches its port.
        address = data.server.address
        if address and address[1] == getattr(ctx.options, "web_port", None):
            host = address[0]
            if is_loopback(host) or host in ("0.0.0.0", "::", ctx.options.web_host):
                data.server.error = "mitmweb cannot be reached through the proxy"


def _has_our_port(url: str) -> bool:
    ports = {
        ProxyMode.parse(spec).listen_port(ctx.options.listen_port) for spec in ctx.options.mode
    }
    return url.rstrip("/").endswith(tuple(f":{port}" for port in ports))
