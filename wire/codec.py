"""JSON, decoded no deeper than it is looked at.

`skim` leaves nested values as `Raw` spans of the input, and `get` opens one when it is needed.
What was never opened is written back as the bytes that came in.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Raw

Json = dict[str, Any]

MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
"""What comes of reading JSON that is invalid, or valid but not of the expected shape."""

_Scalar = str | int | float | bool | None
_Level = _Scalar | dict[str, Raw] | list[_Scalar | dict[str, Raw] | list[Raw]]

_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_encode = msgspec.json.Encoder().encode


def _decoder(shape: object) -> Callable[[bytes], Any]:
    decode = msgspec.json.Decoder(shape).decode

    def decode_with_lone_surrogates(data: bytes) -> Any:
        try:
            return decode(data)
        except msgspec.DecodeError:
            # JavaScript clients cut emoji in half. msgspec refuses that; the APIs do not.
            if _SURROGATE_ESCAPE.search(data):
                return json.loads(data)
            raise

    return decode_with_lone_surrogates


loads = _decoder(Any)
skim = _decoder(dict[str, _Level])
_open = msgspec.json.Decoder(_Level).decode


def dumps(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"), default=msgspec.json.decode).encode()


def get(container: Json | None, key: str) -> Any:
    """A member, opened in place so that changes to it are kept. None if either is absent."""
    if not container:
        return None
    value = container.get(key)
    if type(value) is Raw:
        value = container[key] = _open(value)
    return value


def mentions(container: Json, key: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether the member's JSON text matches. This costs much less than opening it."""
    value = container.get(key)
    if value is None:
        return False
    return bool(pattern.search(value if type(value) is Raw else dumps(value)))
