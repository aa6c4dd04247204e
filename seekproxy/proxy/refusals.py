"""Which requests come back after a refused patch, and which routes keep refusing."""

import time
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from cachetools import TTLCache

STRIKES = 3
PAUSE_SECONDS = 300
_RETRY_SECONDS = 300
_STRIKE_SECONDS = 1800
_MAX_ENTRIES = 4096
_END_SIZE = 2**16


@dataclass
class _Awaited:
    reason: str
    count: int = 0


class Refusals:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._awaited: TTLCache[Hashable, _Awaited] = TTLCache(_MAX_ENTRIES, _RETRY_SECONDS, clock)
        self._strikes: TTLCache[Hashable, int] = TTLCache(_MAX_ENTRIES, _STRIKE_SECONDS, clock)
        self._paused: TTLCache[Hashable, str] = TTLCache(_MAX_ENTRIES, PAUSE_SECONDS, clock)

    def refused(self, request: Hashable, reason: str) -> None:
        """Upstream refused our patch of this request. Its client will send it again."""
        awaited = self._awaited[request] = self._awaited.get(request) or _Awaited(reason)
        awaited.count += 1

    def retry_of(self, request: Hashable) -> str | None:
        """Upstream's reason, if this is such a second try."""
        awaited = self._awaited.get(request)
        return awaited.reason if awaited else None

    def retried(self, request: Hashable, route: Hashable, *, worked: bool) -> None:
        """Only a plain request that works shows that the patch was to blame."""
        if not (awaited := self._awaited.get(request)):
            return
        awaited.count -= 1
        if not awaited.count:
            del self._awaited[request]
        if worked:
            self.strike(route, awaited.reason)

    def strike(self, route: Hashable, reason: str) -> None:
        strikes = self._strikes[route] = self._strikes.get(route, 0) + 1
        if strikes >= STRIKES:
            self._paused[route] = reason

    def accepted(self, route: Hashable) -> None:
        self._strikes.pop(route, None)

    def paused(self, route: Hashable) -> str | None:
        return self._paused.get(route)


def fingerprint(scope: bytes, body: bytes) -> Hashable:
    """Settings and the latest words stand at the ends of a body, so the middle is not read.

    A collision would cost one request its search, with a notice.
    """
    return scope, len(body), zlib.crc32(body[:_END_SIZE]), zlib.crc32(body[-_END_SIZE:])
