"""JSON, decoded no deeper than it is looked at.

`skim` leaves nested values as `Raw` spans of the input, and `get` opens one when it is needed.
What was never opened is written back as the bytes that came in.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import msgspec
from msgspec import Raw

Json = dict[str, Any]
"""An object whose members can be used as they are."""


class Lazy(Protocol):
    """An object whose members may still be `Raw`.

    It is a plain dict. This type only hides the ways of reading one, so that the type checker
    insists on `get`, or on `unopened` where a member is passed on unread.
    """

    def __contains__(self, key: object, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def __setitem__(self, key: str, value: Any, /) -> None: ...
    def __delitem__(self, key: str, /) -> None: ...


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


def copy(value: Any) -> Any:
    """A deep copy, with everything opened."""
    return loads(dumps(value))


def get(container: Lazy | None, key: str) -> Any:
    """A member, opened in place so that changes to it are kept. None if either is absent."""
    plain: Any = container
    if not plain:
        return None
    value = plain.get(key)
    if type(value) is Raw:
        value = plain[key] = _open(value)
    return value


def unopened(container: Lazy, key: str) -> object:
    plain: Any = container
    return plain.get(key)


def members(container: Lazy, *, without: tuple[str, ...] = ()) -> dict[str, object]:
    """A shallow copy, to be changed and written."""
    return {key: unopened(container, key) for key in container if key not in without}


class _Identified(msgspec.Struct, gc=False):
    id: str | None = None


_read_ids = msgspec.json.Decoder(list[_Identified] | str | None).decode
_check_object = msgspec.json.Decoder(msgspec.defstruct("AnyObject", [], gc=False)).decode


def ids(container: Lazy, key: str) -> list[str]:
    """The `id` of each object in a member that is a list, read without opening the member."""
    value = unopened(container, key)
    if type(value) is Raw:
        entries = _read_ids(value)
        return [entry.id for entry in entries if entry.id] if type(entries) is list else []
    return [get(entry, "id") for entry in value if "id" in entry] if type(value) is list else []


def embedded_object(text: str) -> object:
    """The JSON object in a string, ready to be written. Raises ValueError for anything else."""
    try:
        data = text.encode()
        _check_object(data)
        return Raw(data)
    except ValueError:
        # Models put raw line breaks inside strings, in patches above all.
        if isinstance(value := json.loads(text, strict=False), dict):
            return value
        raise


def is_string(container: Lazy, key: str) -> bool:
    value = unopened(container, key)
    return memoryview(value)[0] == ord('"') if type(value) is Raw else type(value) is str


def has_words(container: Lazy, key: str) -> bool:
    """Whether a member is a string that is not empty, told without opening it."""
    value = unopened(container, key)
    if type(value) is Raw:
        return len(value) > len('""') and memoryview(value)[0] == ord('"')
    return type(value) is str and value != ""


def mentions(container: Lazy, key: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether the member's JSON text matches. This costs much less than opening it."""
    value = unopened(container, key)
    if value is None:
        return False
    return bool(pattern.search(value if type(value) is Raw else dumps(value)))


def text_of(content: str | list[Lazy] | None) -> str:
    """The words of a content, which every format gives as a string or as a list of parts."""
    if isinstance(content, list):
        return "".join(get(part, "text") or "" for part in content)
    return content or ""
