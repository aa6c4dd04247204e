"""The responses that the proxy gives in upstream's stead."""

from mitmproxy import http

from seekproxy.proxy import log
from seekproxy.proxy.tally import Tally
from seekproxy.wire.codec import dumps
from seekproxy.wire.errors import any_format_error


def error(status: int, message: str, **headers: str) -> http.Response:
    body = any_format_error(f"seekproxy: {message}", "seekproxy_error")
    return http.Response.make(status, dumps(body), {"Content-Type": "application/json", **headers})


def refuse(flow: http.HTTPFlow, tally: Tally, status: int, reason: str) -> None:
    """Nothing is sent on, and the client, the log, the summary and mitmweb all say why."""
    log.warning(reason)
    tally.skipped(reason)
    flow.request.stream = False
    flow.response = error(status, reason)
    flow.comment = f"seekproxy: {reason}"
