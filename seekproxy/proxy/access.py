"""Who may use the proxy: this machine, and whoever shows the token.

The token is a variable and no option of mitmproxy's, because mitmweb shows options and saves them.
"""

import base64
import hmac
import os
import re
from contextlib import suppress
from weakref import WeakSet

from mitmproxy import connection, ctx, http
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from channels.urls import is_loopback
from markers.redaction import REDACTED
from seekproxy.proxy import answers, log
from seekproxy.proxy.listener import Listener
from seekproxy.proxy.tally import Tally

TOKEN_VARIABLE = "SEEKPROXY_TOKEN"
SHOWED_TOKEN = "seekproxy_showed_token"
"""The key in a flow's metadata that says that its client showed the token."""

_TOKEN = re.compile(r"[A-Za-z0-9._~-]{8,}")
_FIRST_SEGMENT = re.compile(r"/*([^/?]*)(.*)")
_HOW = (
    "Use http://seekproxy:TOKEN@HOST:PORT as the proxy, or http://HOST:PORT/TOKEN/<source> as "
    "the base URL"
)

_with_token: WeakSet[connection.Client] = WeakSet()
_opened_for_strangers: set[tuple[str, int]] = set()
"""A stranger who tunnels to our own port would otherwise arrive as a loopback client."""


def is_trusted(client: connection.Client) -> bool:
    """Whether the keys in the proxy's own environment may be spent for this client."""
    return _is_local(client) or client in _with_token or bool(ctx.options.proxyauth)


def _is_local(client: connection.Client) -> bool:
    return is_loopback(client.peername[0]) and client.peername[:2] not in _opened_for_strangers


def given_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not _TOKEN.fullmatch(token):
        raise ValueError(
            f"the token ({TOKEN_VARIABLE}) goes into URLs, so it should be 8 or more letters, "
            "digits or any of - _ . ~"
        )
    return token


def first_segment(path: str) -> tuple[str, str]:
    """The first name in a path, and all that follows it."""
    name, rest = _FIRST_SEGMENT.findall(path)[0]
    return name, rest


class Access:
    def __init__(self, listener: Listener, tally: Tally) -> None:
        self._listener = listener
        self._tally = tally
        self._token = given_token()
        self._tunnels: WeakSet[connection.Client] = WeakSet()

    def client_connected(self, client: connection.Client) -> None:
        can_show_it = client.proxy_mode.type_name in ("regular", "upstream")
        if self._needs_token(client) and not can_show_it:
            client.error = f"a {client.proxy_mode.type_name} listener cannot check the token"
            log.warning(client.error)

    def server_connected(self, data: ServerConnectionHookData) -> None:
        if data.server.sockname and not is_trusted(data.client):
            _opened_for_strangers.add(data.server.sockname[:2])

    def server_disconnected(self, data: ServerConnectionHookData) -> None:
        if data.server.sockname:
            _opened_for_strangers.discard(data.server.sockname[:2])

    def http_connect(self, flow: http.HTTPFlow) -> None:
        self.requestheaders(flow)
        if flow.metadata.get(SHOWED_TOKEN):
            self._tunnels.add(flow.client_conn)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if not self._token or not flow.live:
            return
        request, client = flow.request, flow.client_conn
        in_header, in_path = self._take_from_header(request), self._take_from_path(request)
        if self._redact_elsewhere(request):
            self._refuse(flow, 400, f"the token is no API key, and is never sent on. {_HOW}")
        elif in_header or in_path or client in self._tunnels:
            _with_token.add(client)
            flow.metadata[SHOWED_TOKEN] = True
        elif self._needs_token(client):
            # What stands there may be the token but for one slip.
            request.path = request.path and f"/{REDACTED}{first_segment(request.path)[1]}"
            reason = f"a client at {client.peername[0]} gave no token, or a wrong one. {_HOW}"
            self._refuse(flow, 401 if self._listener.is_addressed(flow) else 407, reason)

    def _needs_token(self, client: connection.Client) -> bool:
        return bool(self._token) and not _is_local(client) and not ctx.options.proxyauth

    def _is_token(self, given: bytes) -> bool:
        return hmac.compare_digest(given, self._token.encode())

    def _take_from_header(self, request: http.Request) -> bool:
        """Either half of `user:password` may be the token."""
        scheme, _, value = request.headers.get("proxy-authorization", "").partition(" ")
        request.headers.pop("proxy-authorization", None)
        given = [value.strip().encode(errors="replace")]
        if scheme.lower() == "basic":
            with suppress(ValueError):
                given = base64.b64decode(value).split(b":", 1)
        return any(map(self._is_token, given))

    def _take_from_path(self, request: http.Request) -> bool:
        name, rest = first_segment(request.path)
        if found := self._is_token(name.encode(errors="replace")):
            request.path = f"/{rest.lstrip('/')}"
        return found

    def _redact_elsewhere(self, request: http.Request) -> bool:
        before = request.data.path, request.headers.fields
        token, redacted = self._token.encode(), REDACTED.encode()
        request.data.path = request.data.path.replace(token, redacted)
        request.headers.fields = tuple((n, v.replace(token, redacted)) for n, v in before[1])
        return before != (request.data.path, request.headers.fields)

    def _refuse(self, flow: http.HTTPFlow, status: int, reason: str) -> None:
        answers.refuse(flow, self._tally, status, reason)
        if flow.response and status == 407:
            flow.response.headers["Proxy-Authenticate"] = 'Basic realm="seekproxy"'
