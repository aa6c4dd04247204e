"""A token for the mitmweb of mitmproxy 11, which would show every prompt to any local user."""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from mitmproxy.tools.web import webaddons
from mitmproxy.tools.web.master import WebMaster
from tornado import httputil, routing, web


class _Refusal(web.RequestHandler):
    def prepare(self) -> None:
        self.set_status(403)
        self.finish(
            "This needs the URL with the token, which `seekproxy status` or `serve` prints."
        )

    def check_xsrf_cookie(self) -> None:
        """Nothing is done here that a forged request could abuse."""


class _Gate(routing.Router):
    def __init__(self, app: web.Application, token: str, cookie: str) -> None:
        self._app = app
        self._token = token
        self._cookie = cookie
        gate = self

        class SetCookie(web.OutputTransform):
            def __init__(self, request: httputil.HTTPServerRequest) -> None:
                self._earned = gate._is_token(_in_query(request))

            def transform_first_chunk(self, status: int, headers: Any, *more: Any) -> Any:
                if self._earned:
                    headers.add("Set-Cookie", f"{cookie}={token}; Path=/; HttpOnly; SameSite=Lax")
                return super().transform_first_chunk(status, headers, *more)

        app.add_transform(SetCookie)

    def find_handler(self, request: httputil.HTTPServerRequest, **_: Any) -> Any:
        cookie = request.cookies.get(self._cookie)
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if any(map(self._is_token, (_in_query(request), bearer, cookie.value if cookie else ""))):
            return self._app.find_handler(request)
        return self._app.get_handler_delegate(request, _Refusal)

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self._token.encode())


def _in_query(request: httputil.HTTPServerRequest) -> str:
    return request.query_arguments.get("token", [b""])[0].decode("latin-1")


class GuardedWebMaster(WebMaster):
    """Takes the token as mitmproxy 12 does: in the query, as a bearer, or from its cookie."""

    _token = secrets.token_hex(16)

    @property
    def web_url(self) -> str:
        host = self.options.web_host
        host = f"[{host}]" if ":" in host else host
        return f"http://{host}:{self.options.web_port}/?token={self._token}"

    async def running(self) -> None:
        # Cookies are shared between the ports of a host.
        gate: Any = _Gate(self.app, self._token, f"seekproxy-web-{self.options.web_port}")
        self.app = gate
        # mitmweb would open the URL without the token.
        open_browser, self.options.web_open_browser = self.options.web_open_browser, False
        start: Callable[[], Awaitable[None]] = super().running
        await start()
        if open_browser:
            webaddons.open_browser(self.web_url)


def web_master() -> type[WebMaster]:
    return WebMaster if hasattr(WebMaster, "web_url") else GuardedWebMaster
