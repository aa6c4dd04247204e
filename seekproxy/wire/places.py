"""The key under which a reply's hidden search results are remembered.

It is the id of the reply's tool call, which every client returns. Some providers count their ids
from `call_0` in each reply, and then the key also says where in which conversation the reply stood.
"""

import hashlib

from msgspec import Raw

from seekproxy.wire.codec import Json, dumps, get

_RANDOM_TAIL = 12
_LONGEST_READ = 2**16


def is_unique(call_id: str) -> bool:
    return len(call_id) >= _RANDOM_TAIL and call_id[-_RANDOM_TAIL:].isalnum()


def memory_key(call_id: str, place: str) -> str:
    return call_id if is_unique(call_id) else f"{call_id}@{place}"


def place(history: list[Json], index: int) -> str:
    """Of the reply that starts at `index`: by the first question, and by what it answers."""
    opening = next((entry for entry in history[:8] if get(entry, "role") == "user"), {})
    landmarks = [index, _words(opening), _words(history[index - 1]) if index else ""]
    return hashlib.sha256(dumps(landmarks)).hexdigest()[:16]


def _words(value: object) -> str:
    """Only the text, since clients move their cache marks from turn to turn."""
    if isinstance(value, list):
        return "".join(map(_words, value))
    if isinstance(value, dict):
        keys = (key for key in ("content", "text", "output") if not _is_long(value.get(key)))
        return "".join(_words(get(value, key)) for key in keys)
    return value if isinstance(value, str) else ""


def _is_long(value: object) -> bool:
    return isinstance(value, Raw | str) and len(value) > _LONGEST_READ
