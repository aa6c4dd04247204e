"""The responses that the proxy gives in upstream's stead."""

from mitmproxy import http

from seekproxy.wire.codec import dumps
from seekproxy.wire.errors import any_format_error


def error(status: int, message: str, **headers: str) -> http.Response:
    body = any_format_error(f"seekproxy: {message}", "seekproxy_error")
    return http.Response.make(status, dumps(body), {"Content-Type": "application/json", **headers})
