"""A finished flow as mitmweb and saved files get it: with its streamed body, without keys."""

from collections.abc import Iterable

from mitmproxy import ctx, http

from seekproxy.proxy.keys import api_keys, scrub, without_keys
from seekproxy.wire.compression import Undecodable, decompress
from seekproxy.wire.limits import MAX_REQUEST

MAX_KEPT = 16 * 2**20


class Inspection:
    def __init__(self) -> None:
        self._watched = False
        self._bodies: dict[str, bytearray] = {}

    def configure(self, updated: set[str]) -> None:
        """Copies cost memory, so they are made only where someone can see them."""
        options = ctx.options
        self._watched = bool(
            ctx.master.addons.get("view") is not None
            or options.save_stream_file
            or options.hardump
            or getattr(options, "flow_detail", 0) >= 3
        )

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if not (self._watched and flow.response and flow.response.stream):
            return
        modifier = flow.response.stream
        body = self._bodies[flow.id] = bytearray()

        def copying(chunk: bytes) -> Iterable[bytes]:
            out = modifier(chunk) if callable(modifier) else chunk
            pieces = list(filter(None, [out] if isinstance(out, bytes) else out))
            for piece in pieces:
                body.extend(piece[: MAX_KEPT - len(body)])
            return pieces

        flow.response.stream = copying

    def response(self, flow: http.HTTPFlow) -> None:
        request, response = flow.request, flow.response
        body = self._bodies.pop(flow.id, None)
        streamed = False
        if response and body is not None and response.raw_content is None:
            response.raw_content, response.stream, streamed = bytes(body), True, True
        if ctx.options.seekproxy_keep_keys:
            return
        if self._watched:
            keys = api_keys(request)
            _scrub_body(request, keys, already_sent=True)
            if response and (streamed or response.status_code >= 400):
                _scrub_body(response, keys, already_sent=streamed)
        # A key in the URL cannot be sealed like a header, so it goes once the request has left.
        request.data.path = without_keys(request.data.path)

    error = response


def _scrub_body(message: http.Message, keys: list[str], *, already_sent: bool) -> None:
    encoding = message.headers.get("content-encoding", "")
    try:
        content = decompress(message.raw_content or b"", encoding, MAX_REQUEST)
    except Undecodable:
        return
    if (clean := scrub(content, keys)) != content:
        message.headers.pop("content-encoding", None)
        if already_sent:
            message.raw_content = clean
        else:
            message.content = clean
