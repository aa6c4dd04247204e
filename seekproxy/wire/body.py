"""A reply's body on its way through a rewriter: bytes in, bytes out, however they are cut."""

from collections.abc import Callable

from seekproxy.wire import sse
from seekproxy.wire.codec import dumps, loads
from seekproxy.wire.errors import any_format_error
from seekproxy.wire.limits import MAX_FRAME, TooLarge
from seekproxy.wire.reply import Rewriter

OnFault = Callable[[Exception], None]

CUT_SHORT = "upstream ended the reply before it was complete"


class StreamedBody:
    def __init__(self, rewriter: Rewriter, on_fault: OnFault, limit: int = MAX_FRAME) -> None:
        self._rewriter = rewriter
        self._on_fault = on_fault
        self._limit = limit
        self._framer = sse.Framer(limit)

    def feed(self, chunk: bytes) -> bytes:
        for frame in self._framer.feed(chunk):
            self._rewrite(frame)
        return self._take()

    def finish(self) -> bytes:
        rest = self._framer.rest()
        if self._rewriter.ended or not sse.data(rest) or type(rest) is sse.Oversized:
            self._rewriter.out.append(rest)
            if rest and not self._rewriter.ended:
                self._rewriter.out.append(b"\n\n")
        elif sse.is_done(rest) or sse.parse(rest):
            self._rewrite(rest)
            if not self._rewriter.ended:
                self._rewriter.out.append(b"\n\n")
        # Anything else is half an event, on which the client would fail without saying why.
        return self.abort(CUT_SHORT)

    def abort(self, message: str) -> bytes:
        try:
            if not self._rewriter.ended:
                self._rewriter.fail(message)
        except Exception as fault:
            self._on_fault(fault)
            self._rewriter.out.append(sse.named(any_format_error(message)))
        return self._take()

    def _rewrite(self, frame: bytes) -> None:
        event = sse.parse(frame)
        if event is None:
            if type(frame) is sse.Oversized:
                self._on_fault(TooLarge("an event", self._limit))
            self._rewriter.other_frame(frame)
            return
        try:
            self._rewriter.event(event, frame)
        except Exception as fault:
            # An odd event and a bug of ours look alike here. Neither may cost the answer.
            self._on_fault(fault)
            if self._rewriter.translates:
                # The client would skip a foreign event, and take the rest for the whole answer.
                self._rewriter.fail("an event from upstream could not be translated")
            else:
                self._rewriter.other_frame(frame)

    def _take(self) -> bytes:
        out = self._rewriter.out
        taken = b"".join(out)
        out.clear()
        return taken


class WholeBody:
    def __init__(self, rewriter: Rewriter, on_fault: OnFault, limit: int = MAX_FRAME) -> None:
        self._rewriter = rewriter
        self._on_fault = on_fault
        self._limit = limit
        self._held = bytearray()
        self._gave_up = False

    def feed(self, chunk: bytes) -> bytes:
        if self._gave_up:
            return b"" if self._rewriter.translates else chunk
        keep_alives = b""
        if not self._held:
            start = len(chunk) - len(chunk.lstrip())
            keep_alives, chunk = chunk[:start], chunk[start:]
        self._held += chunk
        if len(self._held) > self._limit:
            return keep_alives + self._give_up(TooLarge("the reply", self._limit))
        return keep_alives

    def finish(self) -> bytes:
        if self._gave_up:
            return b""
        body = bytes(self._held)
        try:
            rewritten = self._rewriter.whole(loads(body))
            return body if rewritten is None else dumps(rewritten)
        except Exception as fault:
            return self._give_up(fault)

    def abort(self, message: str) -> bytes:
        return b"" if self._gave_up else dumps(self._rewriter.whole_failure(message))

    def _give_up(self, fault: Exception) -> bytes:
        self._on_fault(fault)
        held, self._held = self._held, bytearray()
        self._gave_up = True
        if not self._rewriter.translates:
            return bytes(held)
        cause = str(fault) if isinstance(fault, TooLarge) else "upstream's reply cannot be read"
        return dumps(self._rewriter.whole_failure(cause))
