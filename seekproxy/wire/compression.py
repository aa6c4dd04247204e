"""Content encodings, undone piece by piece so that a compressed stream stays live."""

import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import brotli

from seekproxy.wire.limits import Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class _Brotli:
    eof = False

    def __init__(self) -> None:
        self.decompress = brotli.Decompressor().process


def _zlib_or_gzip() -> Any:
    return zlib.decompressobj(zlib.MAX_WBITS | 32)


# With each codec, an amount of input that cannot grow to more than some tens of megabytes.
_CODECS: dict[str, tuple[Callable[[], Any], int]] = {
    "gzip": (_zlib_or_gzip, 16384),
    "deflate": (_zlib_or_gzip, 16384),
    "zstd": (zstd.ZstdDecompressor, 512),
    "br": (_Brotli, 32),
}


class Undecodable(Unreadable):
    pass


class Decompressor:
    def __init__(self, content_encoding: str) -> None:
        self._name = content_encoding.strip().lower()
        if self._name not in _CODECS:
            raise Undecodable("its content encoding is unknown")
        self._make, self._step = _CODECS[self._name]
        self._codec = self._make()

    def feed(self, data: bytes) -> Iterator[bytes]:
        for start in range(0, len(data), self._step):
            piece = data[start : start + self._step]
            while piece:
                try:
                    yield self._codec.decompress(piece)
                except (zlib.error, zstd.ZstdError, brotli.error):
                    raise Undecodable(f"its {self._name} encoding is damaged") from None
                piece = b""
                if self._codec.eof:
                    piece, self._codec = self._codec.unused_data, self._make()


def decompressor(content_encoding: str) -> Decompressor | None:
    """None for a body that is not compressed."""
    plain = content_encoding.strip().lower() in ("", "identity")
    return None if plain else Decompressor(content_encoding)


def decompress(data: bytes, content_encoding: str, limit: int) -> bytes:
    """All of a body, but no more than one piece past `limit`."""
    if not (codec := decompressor(content_encoding)):
        return data
    pieces, size = [], 0
    for piece in codec.feed(data):
        pieces.append(piece)
        if (size := size + len(piece)) > limit:
            break
    return b"".join(pieces)
