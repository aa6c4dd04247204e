"""Replies whose searches a client did not get, kept for its next request. A miss loses those."""

import threading
import time
from collections.abc import Callable

import msgspec
from cachetools import Cache, TTLCache

from seekproxy.wire.codec import dumps, loads
from seekproxy.wire.turns import Turn

MAX_BYTES = 32 * 2**20
MAX_IDLE_SECONDS = 3600
_OVERHEAD = 500


class Memory:
    """A scope is a hash of the key, the URL, the model and the way: nobody recalls another's."""

    def __init__(self, max_bytes: int = MAX_BYTES, clock: Callable[[], float] = time.monotonic):
        self._turns: TTLCache[tuple[bytes, str], bytes] = TTLCache(
            max_bytes, MAX_IDLE_SECONDS, clock, getsizeof=lambda entry: len(entry) + _OVERHEAD
        )
        # A large request is planned in another thread.
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        with self._lock:
            return bool(self._turns)

    def keep(self, scope: bytes, key: str, turn: Turn) -> None:
        # Not `dumps(turn)`, whose fallback for half an emoji knows no structs.
        entry = dumps(msgspec.structs.asdict(turn))
        with self._lock:
            if len(entry) + _OVERHEAD <= self._turns.maxsize:
                self._turns[scope, key] = entry

    def recall(self, scope: bytes, key: str) -> Turn | None:
        # Nearly every lookup misses. This way a miss needs neither the clock nor the lock.
        if not Cache.__contains__(self._turns, (scope, key)):
            return None
        with self._lock:
            if not (entry := self._turns.get((scope, key))):
                return None
            # A conversation that goes on keeps its entries, and with them its cached prefix.
            self._turns[scope, key] = entry
        return Turn(**loads(entry))

    def forget(self, scope: bytes, key: str) -> None:
        with self._lock:
            self._turns.pop((scope, key), None)
