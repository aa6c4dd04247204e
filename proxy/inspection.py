"""Readable bodies for mitmweb and saved flows, where a streamed one would show as missing."""

from collections.abc import Iterable

from mitmproxy import ctx, http

from proxy.keys import api_keys, scrub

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
        body = self._bodies.pop(flow.id, None)
        if not self._watched:
            return
        sent: list[http.Message] = [flow.request]
        if flow.response and body is not None and flow.response.raw_content is None:
            flow.response.raw_content, flow.response.stream = bytes(body), True
            sent.append(flow.response)
        if not ctx.options.seekproxy_keep_keys:
            for message in sent:
                content = message.get_content(strict=False) or b""
                if (clean := scrub(content, api_keys(flow.request))) != content:
                    message.headers.pop("content-encoding", None)
                    message.raw_content = clean

    error = response
