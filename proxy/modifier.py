"""The callback through which mitmproxy streams a reply that we rewrite."""

from collections.abc import Iterator, Mapping

from channels.builtin import Format
from channels.channel import Route
from proxy.plan import Plan
from proxy.report import Report
from wire.body import StreamedBody, WholeBody
from wire.bridge.reply import BridgedReply
from wire.chat.reply import ChatReply
from wire.compression import Decompressor, Undecodable, decompressor
from wire.messages.reply import MessagesReply
from wire.reply import MarkingRewriter, Presentation, Rewriter
from wire.responses.reply import ResponsesReply

_REPLIES: Mapping[Format, type[MarkingRewriter]] = {
    "chat": ChatReply,
    "responses": ResponsesReply,
    "messages": MessagesReply,
}
# Past this much from one compressed chunk, the stream is an attack on our memory.
_MAX_INFLATED = 128 * 2**20


def rewriter_for(route: Route, plan: Plan, show: Presentation, report: Report) -> Rewriter:
    if plan.searches and route.bridged:
        return BridgedReply(ChatReply(show, report))
    return _REPLIES[route.format](show, report)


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
