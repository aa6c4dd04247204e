"""What earlier requests have taught: which ways keep being refused, and which a conversation is on.

The callers' keys include a hash of the API key, so that nothing learnt reaches another user.
"""

import threading
import time
from collections.abc import Callable, Hashable

from cachetools import TTLCache

STRIKES = 3
PAUSE_SECONDS = 300
_STRIKE_SECONDS = 1800
_CONVERSATION_SECONDS = 3600
_MAX_ENTRIES = 4096


class Lessons:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._strikes: TTLCache[Hashable, int] = TTLCache(_MAX_ENTRIES, _STRIKE_SECONDS, clock)
        self._paused: TTLCache[Hashable, str] = TTLCache(_MAX_ENTRIES, PAUSE_SECONDS, clock)
        self._ways: TTLCache[Hashable, str] = TTLCache(_MAX_ENTRIES, _CONVERSATION_SECONDS, clock)
        # A large request is planned in another thread.
        self._lock = threading.Lock()

    def refused(self, case: Hashable, reason: str) -> None:
        """Call this only once the request has worked in another way, so the way is to blame."""
        with self._lock:
            strikes = self._strikes[case] = self._strikes.get(case, 0) + 1
            if strikes >= STRIKES:
                self._paused[case] = reason

    def accepted(self, case: Hashable) -> None:
        with self._lock:
            self._strikes.pop(case, None)

    def paused(self, case: Hashable) -> str | None:
        with self._lock:
            return self._paused.get(case)

    def keep_to(self, conversation: Hashable, way: str) -> None:
        with self._lock:
            self._ways[conversation] = way

    def way_of(self, conversation: Hashable) -> str | None:
        with self._lock:
            return self._ways.get(conversation)
