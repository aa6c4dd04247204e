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


class _Identified(msgspec.Struct, gc=False):
    id: str | None = None


_read_ids = msgspec.json.Decoder(list[_Identified] | str | None).decode


def ids(container: Json, key: str) -> list[str]:
    """The `id` of each object in a member that is a list, read without opening the member."""
    value = container.get(key)
    if type(value) is Raw:
        entries = _read_ids(value)
        return [entry.id for entry in entries if entry.id] if type(entries) is list else []
    return [get(entry, "id") for entry in value if "id" in entry] if type(value) is list else []


def is_string(value: object) -> bool:
    return memoryview(value)[0] == ord('"') if type(value) is Raw else type(value) is str


def mentions(container: Json, key: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether the member's JSON text matches. This costs much less than opening it."""
    value = container.get(key)
    if value is None:
        return False
    return bool(pattern.search(value if type(value) is Raw else dumps(value)))
