"""mitmproxy's reader of chunked bodies, with two changes. This is our one use of its internals.

Trailers are dropped: mitmproxy raises on them, and leaves the client hanging.

Chunks that have already arrived are handed on together. Most of the cost of an event is its way
through mitmproxy's layers and out of a socket, which a burst then takes once. Nothing is delayed.
"""

import h11
from h11._readers import ChunkedReader
from h11._receivebuffer import ReceiveBuffer
from mitmproxy.proxy.layers.http import _http1


class _Reader(ChunkedReader):
    _after_data: h11.EndOfMessage | h11.ProtocolError | None = None

    def __call__(self, buf: ReceiveBuffer) -> h11.Data | h11.EndOfMessage | None:
        pieces: list[h11.Data] = []
        while buf and not self._after_data:
            try:
                event = super().__call__(buf)
            except h11.ProtocolError as error:
                self._after_data = error
                break
            if event is None:
                break
            if isinstance(event, h11.Data):
                pieces.append(event)
            else:
                self._after_data = h11.EndOfMessage()
        if len(pieces) > 1:
            return h11.Data(b"".join([piece.data for piece in pieces]))
        if pieces:
            return pieces[0]
        if isinstance(self._after_data, Exception):
            raise self._after_data
        return self._after_data


def install() -> None:
    vars(_http1)["ChunkedReader"] = _Reader
