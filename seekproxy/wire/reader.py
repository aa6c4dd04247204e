"""The first stage of a reply: upstream's bytes in, however they are cut, and events out."""

from collections.abc import Callable
from typing import Literal

from seekproxy.wire import sse
from seekproxy.wire.codec import loads
from seekproxy.wire.errors import any_format_error
from seekproxy.wire.limits import MAX_FRAME, TooLarge, Unreadable
from seekproxy.wire.stage import UNREADABLE, Fold, Stage
from seekproxy.wire.writer import Writer

Handling = Literal["patched", "relayed", "bridged"]
"""A patched reply keeps upstream's form, streamed or whole. The others take the one asked for."""

# The first letters of a comment and of the fields `data`, `event`, `id` and `retry`.
_OPENS_A_STREAM = b":deir"


class Reader:
    """The first bytes tell a stream from a whole reply, since gateways mislabel both."""

    def __init__(
        self,
        fold: type[Fold],
        stage: Stage,
        writer: Writer,
        handling: Handling,
        on_fault: Callable[[Exception], None],
        limit: int = MAX_FRAME,
    ) -> None:
        self._fold = fold
        self._stage = stage
        self._writer = writer
        self._handling = handling
        self._on_fault = on_fault
        self._limit = limit
        self._streams: bool | None = None
        self._framer = sse.Framer(limit)
        self._held = bytearray()
        self.gave_up = False
        """Whether a whole reply could not be read, and was passed on or reported instead."""

    def feed(self, chunk: bytes) -> None:
        if self._streams is None:
            chunk = self._after_keep_alives(chunk)
        if self._streams:
            for frame in self._framer.feed(chunk):
                self._on_frame(frame)
        elif not self.gave_up:
            self._held += chunk
            if len(self._held) > self._limit:
                self._give_up(TooLarge("the reply", self._limit))
        elif self._is_of_use_unread(streams=False):
            self._writer.bypass(chunk)

    def finish(self) -> None:
        if self._streams:
            self._on_last_frame(self._framer.rest())
        elif self._held:
            self._on_whole_reply(bytes(self._held))
        if not self.gave_up:
            self._guarded(self._stage.close)

    def abort(self, message: str) -> None:
        if not self.gave_up:
            self._guarded(lambda: self._stage.fail(message))

    def _after_keep_alives(self, chunk: bytes) -> bytes:
        body = chunk.lstrip()
        white_space = chunk[: len(chunk) - len(body)]
        if self._handling != "patched":
            # In a stream, a space would spoil the line that follows it.
            white_space = b"\n" * white_space.count(b"\n")
        self._writer.keep_alive(white_space)
        if body:
            first = body[:1]
            self._streams = first in _OPENS_A_STREAM or (self._writer.streams and first != b"{")
            if self._handling == "patched":
                self._writer.streams = self._streams
        return body

    def _on_frame(self, frame: bytes) -> None:
        event = sse.parse(frame)
        try:
            if event is not None:
                self._stage.event(event, frame)
            elif type(frame) is sse.Oversized:
                raise TooLarge("an event", self._limit)
            else:
                self._stage.other_frame(frame)
        except Exception as fault:
            # An odd event and a bug of ours look alike here. Neither may cost the answer.
            self._on_fault(fault)
            if self._is_of_use_unread(streams=True):
                self._guarded(lambda: self._stage.other_frame(frame))
            else:
                # The client would skip the event, and take the rest for the whole answer.
                self.abort(_why_not(fault))

    def _on_last_frame(self, rest: bytes) -> None:
        """Half an event is dropped, since the client would fail on it without saying why."""
        if type(rest) is sse.Oversized:
            self._on_frame(sse.Oversized(rest + b"\n\n"))
        elif rest.strip() and (not sse.data(rest) or sse.is_done(rest) or sse.parse(rest)):
            self._on_frame(rest.rstrip(b"\r\n") + b"\n\n")
        elif not rest.strip() and self._writer.streams:
            self._writer.keep_alive(rest)

    def _on_whole_reply(self, body: bytes) -> None:
        try:
            events = list(self._fold.unfold(loads(body)))
            if len(events) == 1 and not events[0].get("error"):
                raise Unreadable("upstream's JSON is neither a reply nor an error")
            self._writer.came_whole(body, len(events), is_of_use=self._handling == "patched")
            for event in events:
                self._stage.event(event, b"")
            if events[-1].get("choices"):
                self._stage.other_frame(sse.DONE)
        except Exception as fault:
            self._give_up(fault)

    def _give_up(self, fault: Exception) -> None:
        self._on_fault(fault)
        if self._is_of_use_unread(streams=False):
            self._writer.bypass(bytes(self._held))
        else:
            self.abort(_why_not(fault))
        self.gave_up, self._held = True, bytearray()

    def _is_of_use_unread(self, *, streams: bool) -> bool:
        return self._handling != "bridged" and self._writer.streams == streams

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as fault:
            self._on_fault(fault)
            self._writer.send(any_format_error(_why_not(fault)))


def _why_not(fault: Exception) -> str:
    return str(fault) if isinstance(fault, Unreadable) else UNREADABLE
