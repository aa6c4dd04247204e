"""Keys, taken out of text. Error messages quote them, and so do prompts once an agent ran `env`."""

from collections.abc import Iterable
from typing import AnyStr

REDACTED = "[redacted]"

# Anything shorter is no real key, and replacing it would garble ordinary words.
_SHORTEST_KEY = 8
SHORTEST_FOR_THE_WEB = 12
"""A placeholder such as `lm-studio` may well be a word of a query or a page."""


def scrub(text: AnyStr, keys: Iterable[str], shortest: int = _SHORTEST_KEY) -> AnyStr:
    # One key can hold another, whose removal would leave the rest of it to be read.
    for key in sorted((key for key in keys if len(key) >= shortest), key=len, reverse=True):
        if isinstance(text, str):
            text = text.replace(key, REDACTED)
        else:
            text = text.replace(key.encode(errors="replace"), REDACTED.encode())
    return text
