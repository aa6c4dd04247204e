"""Keys, taken out of text. Error messages quote them, and so do prompts once an agent ran `env`."""

from collections.abc import Iterable

REDACTED = b"[redacted]"

# Anything shorter is no real key, and replacing it would garble ordinary words.
_SHORTEST_KEY = 8


def scrub(text: bytes, keys: Iterable[str]) -> bytes:
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key.encode(errors="replace"), REDACTED)
    return text
