"""What we hid from a client, kept until its tool loop needs it. A miss only loses the results."""

import time
from collections.abc import Callable
from typing import Any

from cachetools import TTLCache

from seekproxy.wire.codec import dumps, loads

MAX_BYTES = 32 * 2**20
MAX_IDLE_SECONDS = 3600
_OVERHEAD = 500


class Memory:
    """A scope is a hash of the credential and the route, so nobody recalls another's results."""

    def __init__(self, max_bytes: int = MAX_BYTES, clock: Callable[[], float] = time.monotonic):
        self._entries: TTLCache[tuple[bytes, str], bytes] = TTLCache(
            max_bytes, MAX_IDLE_SECONDS, clock, getsizeof=lambda entry: len(entry) + _OVERHEAD
        )

    def __bool__(self) -> bool:
        return bool(self._entries)

    def keep(self, scope: bytes, key: str, hidden: list[Any]) -> None:
        entry = dumps(hidden)
        if len(entry) + _OVERHEAD <= self._entries.maxsize:
            self._entries[scope, key] = entry

    def recall(self, scope: bytes, key: str) -> list[Any] | None:
        # Nearly every lookup misses, and `in` misses four times faster than `get`.
        entry = (scope, key) in self._entries and self._entries.get((scope, key))
        if not entry:
            return None
        # A conversation that goes on keeps its entries, and with them its cached prefix.
        self._entries[scope, key] = entry
        hidden: list[Any] = loads(entry)
        return hidden

    def forget(self, scope: bytes, key: str) -> None:
        self._entries.pop((scope, key), None)
