"""mitmproxy's reader of chunked bodies, with two changes.

Trailers are dropped: mitmproxy raises on them, and leaves the client hanging.

Chunks that have already arrived are handed on together. Most of the cost of an event is its way
through mitmproxy's layers and out of a socket, which a burst then takes once. Nothing is delayed.
"""

import re

import h11
from h11._readers import ChunkedReader
from h11._receivebuffer import ReceiveBuffer
from mitmproxy.proxy.layers.http import _http1

_PLAIN_HEAD = re.compile(rb"([1-9a-fA-F][0-9a-fA-F]{0,7})\r\n")


class _Reader(ChunkedReader):
    def __call__(self, buf: ReceiveBuffer) -> h11.Data | h11.EndOfMessage | None:
        if not buf:
            return None
        inside = self._bytes_in_chunk or self._bytes_to_discard or self._reading_trailer
        if not inside and (data := _whole_chunks(buf)):
            return h11.Data(data)
        if self._bytes_to_discard in (b"\r\n", 2) and buf._data.startswith(b"\r\n"):
            # h11 would go on into the next chunk, and we would never be between two again.
            buf.maybe_extract_at_most(2)
            super().__init__()
            return self(buf)
        event = super().__call__(buf)
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


def _whole_chunks(buf: ReceiveBuffer) -> bytes:
    """The plain, complete chunks at the start of the buffer. All else is left for h11 to judge."""
    data, pieces, position = buf._data, [], 0
    while head := _PLAIN_HEAD.match(data, position):
        end = head.end() + int(head[1], 16)
        if data[end : end + 2] != b"\r\n":
            break
        pieces.append(data[head.end() : end])
        position = end + 2
    buf.maybe_extract_at_most(position)
    return b"".join(pieces)


def install() -> None:
    vars(_http1)["ChunkedReader"] = _Reader
