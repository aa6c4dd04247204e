"""A reply as upstream wrote it, kept for the request in which its client sends it back.

A client gets markers in the place of searches, so its copy lacks what the model read. It is known
again by the id of a call, which every client returns, and replaced by the original.
"""

import hashlib
import re
from collections.abc import Callable, Sized

from msgspec import Struct

from seekproxy.wire.codec import Json, Lazy, dumps, get, has_words, unopened

_RANDOM_TAIL = 12
_LONGEST_READ = 2**16
# Clients trim texts, join them with line breaks, and may put the thinking into them.
_NOT_WORDS = re.compile(r"<think>.*?</think>|\s+", re.DOTALL)


class Turn(Struct):
    entries: list[Json]
    """In the format in which the request went upstream."""
    client_calls: list[str]
    answer: str
    """A digest of the text that the client got. A client that has edited it means its edit."""
    stored_as: str | None = None
    """The id under which upstream has stored the relay's last round."""


Recall = Callable[[str], Turn | None]
"""From a `turn_key` to the turn."""


def digest(text: str) -> str:
    return hashlib.sha256(dumps(_NOT_WORDS.sub("", text))).hexdigest()[:16]


def is_random(call_id: str) -> bool:
    """Some providers count ids from `call_0` in each reply, so that an id alone says too little."""
    return len(call_id) >= _RANDOM_TAIL and call_id[-_RANDOM_TAIL:].isalnum()


def turn_key(call_id: str, position: str) -> str:
    return call_id if is_random(call_id) else f"{call_id}@{position}"


def position_in(history: list[Lazy], index: int) -> str:
    """Of the reply that starts at `index`: by the first question, and by what it answers."""
    before = _words(history[index - 1]) if index else ""
    return digest(f"{index}/{conversation_of(history)}/{before}")


def conversation_of(history: list[Lazy]) -> str:
    """Agents open with context of their own, so all that precedes the first reply counts."""
    opening = []
    for entry in history[:8]:
        if get(entry, "role") not in ("system", "developer", "user"):
            break
        opening += [_words(entry)] * (get(entry, "role") == "user")
    return hashlib.sha256(dumps(opening)).hexdigest()[:16]


def _words(value: object) -> str:
    """Only the text, since clients move their cache marks from turn to turn."""
    if isinstance(value, list):
        return "".join(map(_words, value))
    if isinstance(value, dict):
        keys = (key for key in ("content", "text", "output") if not _is_long(value, key))
        return "".join(_words(get(value, key)) for key in keys)
    return value if isinstance(value, str) else ""


def _is_long(container: Lazy, key: str) -> bool:
    text = unopened(container, key)
    return has_words(container, key) and isinstance(text, Sized) and len(text) > _LONGEST_READ
