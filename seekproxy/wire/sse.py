"""Server-sent events (WHATWG HTML, section 9.2), cut into frames that keep their bytes."""

import re
from collections.abc import Iterator

from seekproxy.wire.codec import Json, dumps, loads
from seekproxy.wire.limits import MAX_FRAME

DONE = b"data: [DONE]\n\n"

# Two line endings in a row. A last CR waits for the next byte, which may be its LF, unless the
# line before ended in a bare CR as well.
_BLANK_LINE = re.compile(rb"\n\n|\r\r|\n\r\n|\n\r(?=[^\n])")
_LOOKBACK = 2


class Oversized(bytes):
    """A frame past the limit, or a piece of one. It is passed on unread."""


class Framer:
    """Joined together, the frames and the final `rest()` are exactly the input."""

    def __init__(self, limit: int = MAX_FRAME) -> None:
        self._limit = limit
        self._pending = bytearray()
        self._overflowing = False

    def feed(self, chunk: bytes) -> list[bytes]:
        pending = self._pending
        if not pending and len(chunk) <= self._limit and b"\r" not in chunk:
            *whole, rest = chunk.split(b"\n\n")
            pending += rest
            return [frame + b"\n\n" for frame in whole]

        unscanned = max(len(pending) - _LOOKBACK, 0)
        pending += chunk
        frames, start = [], 0
        for end in [match.end() for match in _BLANK_LINE.finditer(pending, unscanned)]:
            oversized = self._overflowing or end - start > self._limit
            frames.append((Oversized if oversized else bytes)(memoryview(pending)[start:end]))
            start, self._overflowing = end, False
        del pending[:start]
        if len(pending) > (_LOOKBACK if self._overflowing else self._limit):
            self._overflowing = True
            frames.append(Oversized(memoryview(pending)[:-_LOOKBACK]))
            del pending[:-_LOOKBACK]
        return frames

    def rest(self) -> bytes:
        rest = (Oversized if self._overflowing else bytes)(self._pending)
        self._pending.clear()
        self._overflowing = False
        return rest


def data(frame: bytes) -> bytes:
    return b"\n".join(
        [line[5:].removeprefix(b" ") for line in frame.splitlines() if line[:5] == b"data:"]
    )


def parse(frame: bytes) -> Json | None:
    """The frame's JSON object, or None for a comment and for anything else."""
    if type(frame) is Oversized:
        return None
    try:
        event = loads(data(frame))
    except (ValueError, RecursionError):
        return None
    return event if type(event) is dict else None


def events(body: bytes) -> Iterator[Json]:
    """Of a stream that is there in full."""
    framer = Framer()
    return filter(None, map(parse, [*framer.feed(body), framer.rest()]))


def is_done(frame: bytes) -> bool:
    return type(frame) is not Oversized and data(frame).strip() == b"[DONE]"


def unnamed(event: Json) -> bytes:
    return b"data: %b\n\n" % dumps(event)


def named(event: Json) -> bytes:
    if "type" not in event:
        return unnamed(event)
    name: str = event["type"]
    if not name.isprintable():
        raise ValueError("an event's type cannot stand on an `event:` line")
    return b"event: %b\ndata: %b\n\n" % (name.encode(), dumps(event))
