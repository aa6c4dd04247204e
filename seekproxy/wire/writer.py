"""The last stage of a reply: events in, the client's bytes out."""

from collections.abc import Callable

from seekproxy.wire import sse
from seekproxy.wire.codec import Json, dumps
from seekproxy.wire.errors import any_format_error
from seekproxy.wire.stage import UNREADABLE, Fold, Frame


class Writer:
    def __init__(self, encode: Callable[[Json], bytes], fold: Fold, *, streams: bool) -> None:
        self.streams = streams
        self.has_new_event = False
        """Since the last `take`. A comment is no event."""
        self._encode = encode
        self._fold = fold
        self._out: list[bytes] = []
        self._changed = False
        self._events = 0
        self._original: tuple[bytes, int] | None = None
        self._last_resort: bytes | None = None
        self._bypassed = False

    def send(self, event: Json, frame: Frame = None) -> None:
        if self.streams:
            self._out.append(frame or self._encode(event))
            self.has_new_event = True
        else:
            self._fold.add(event)
            self._changed |= frame is None
            self._events += 1

    def other_frame(self, frame: bytes) -> None:
        if self.streams:
            self._out.append(frame)
        elif type(frame) is not sse.Oversized and not sse.data(frame):
            # A comment keeps the line alive, and before a whole reply a line break does that.
            self._out.append(b"\n")

    def keep_alive(self, white_space: bytes) -> None:
        self._out.append(white_space)

    def came_whole(self, body: bytes, events: int, *, is_of_use: bool) -> None:
        """If just these events arrive, and unchanged, the client gets these bytes.

        If they are of use to the client, it also gets them where the events cannot be folded.
        """
        self._original = body, events
        self._last_resort = body if is_of_use else None

    def bypass(self, piece: bytes) -> None:
        """A piece of a whole reply that goes on unread, in the place of all events."""
        self._bypassed = True
        self._out.append(piece)

    def finish(self, on_fault: Callable[[Exception], None]) -> None:
        if self.streams or self._bypassed:
            return
        if self._original and not self._changed and self._events == self._original[1]:
            self._out.append(self._original[0])
            return
        try:
            self._out.append(dumps(self._fold.reply()))
        except Exception as fault:
            on_fault(fault)
            self._out.append(self._last_resort or dumps(any_format_error(UNREADABLE)))

    def take(self) -> bytes:
        taken = b"".join(self._out)
        self._out.clear()
        self.has_new_event = False
        return taken
