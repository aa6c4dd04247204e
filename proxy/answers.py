"""The responses that the proxy gives in upstream's stead."""

from mitmproxy import http

from wire.codec import dumps


def error(status: int, message: str, **headers: str) -> http.Response:
    """In a form that the SDKs of all three formats can read."""
    body = {
        "type": "error",
        "error": {"type": "seekproxy_error", "message": f"seekproxy: {message}"},
    }
    return http.Response.make(status, dumps(body), {"Content-Type": "application/json", **headers})
