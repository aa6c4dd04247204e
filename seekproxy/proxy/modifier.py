"""The callback through which mitmproxy streams a reply that we rewrite."""

from collections.abc import Iterator, Mapping

from mitmproxy import http

from channels.builtin import Format
from channels.channel import Route
from seekproxy.proxy.plan import Plan
from seekproxy.proxy.report import Report
from seekproxy.wire.body import StreamedBody, WholeBody
from seekproxy.wire.bridge.reply import BridgedReply, WholeAsStream
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.compression import Decompressor, Undecodable, decompressor
from seekproxy.wire.messages.reply import MessagesReply
from seekproxy.wire.reply import MarkingRewriter
from seekproxy.wire.responses.reply import ResponsesReply

_REPLIES: Mapping[Format, type[MarkingRewriter]] = {
    "chat": ChatReply,
    "responses": ResponsesReply,
    "messages": MessagesReply,
}
# Past this much from one compressed chunk, the stream is an attack on our memory.
_MAX_INFLATED = 128 * 2**20


class Modifier:
    """Raises Undecodable for an encoding that we cannot undo."""

    def __init__(self, content_encoding: str, body: StreamedBody | WholeBody) -> None:
        self._body = body
        self._codec = decompressor(content_encoding)
        self.finished = False

    def __call__(self, chunk: bytes) -> list[bytes]:
        if self.finished:
            return []
        if not chunk:
            # We speak only HTTP/1, where this is the end. mitmproxy 11 says so twice.
            self.finished = True
            out = self._body.finish()
        elif self._codec:
            out = b"".join(self._inflate(self._codec, chunk))
        else:
            out = self._body.feed(chunk)
        # mitmproxy would send an empty piece as the last chunk of the reply.
        return [out] if out else []

    def _inflate(self, codec: Decompressor, chunk: bytes) -> Iterator[bytes]:
        size = 0
        try:
            for piece in codec.feed(chunk):
                yield self._body.feed(piece)
                if (size := size + len(piece)) > _MAX_INFLATED:
                    raise Undecodable("it inflates beyond reason")
        except Undecodable as damage:
            self.finished = True
            yield self._body.abort(f"upstream's reply cannot be read: {damage}")


def is_web_page(response: http.Response) -> bool:
    return "html" in response.headers.get("content-type", "").lower()


def install(
    flow: http.HTTPFlow, route: Route, plan: Plan, report: Report, asked_to_stream: bool
) -> Modifier | None:
    """Have the flow's reply rewritten, and give it the headers that this calls for."""
    response, show = flow.response, plan.show
    assert response and show
    if is_web_page(response):
        report.failed("upstream sent a web page instead of a reply")
        return None
    headers = response.headers
    kind = headers.get("content-type", "").lower()
    streams = "event-stream" in kind or (asked_to_stream and "json" not in kind)
    rewriter = (
        BridgedReply(ChatReply(show, report))
        if plan.bridged
        else _REPLIES[route.format](show, report)
    )
    body: type[StreamedBody | WholeBody] = StreamedBody if streams else WholeBody
    if plan.bridged and asked_to_stream and not streams:
        body, headers["Content-Type"] = WholeAsStream, "text/event-stream"
    try:
        modifier = Modifier(headers.get("content-encoding", ""), body(rewriter, report.fault))
    except Undecodable as unknown:
        report.failed(f"the reply goes on unread: {unknown}")
        return None
    headers.pop("content-encoding", None)
    if plan.bridged and body is WholeBody and "content-length" in headers:
        # No keep-alives can come, so we can wait and give a failure the status it deserves.
        response.stream = False
        return modifier
    response.stream = modifier
    headers.pop("content-length", None)
    if flow.request.is_http11:
        response.http_version = "HTTP/1.1"
        headers["Transfer-Encoding"] = "chunked"
    return modifier
