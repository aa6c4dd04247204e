"""Which engines have failed lately, so that calls do not wait for them again."""

import hashlib
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from cachetools import TLRUCache

from seekproxy.relay.accounts import Account

_MOST_REMEMBERED = 1024


@dataclass(frozen=True)
class Cooldown:
    reason: str
    """Never in the engine's words, which could show one client's query to another."""
    seconds: float
    binding: bool
    """Otherwise the engine is still asked when no other answers."""


class Cooldowns:
    """Each key has its own, and searches are apart from pages."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._running: TLRUCache[Hashable, Cooldown] = TLRUCache(
            _MOST_REMEMBERED, lambda _, cooldown, now: now + cooldown.seconds, clock
        )

    def get(self, account: Account, kind: str) -> Cooldown | None:
        return self._running.get(_identity(account, kind))

    def start(self, account: Account, kind: str, cooldown: Cooldown) -> None:
        running = self.get(account, kind)
        # A call that was already under way must not cut short a wait that the engine asked for.
        if cooldown.binding or not (running and running.binding):
            self._running[_identity(account, kind)] = cooldown

    def recovered(self, account: Account, kind: str) -> None:
        if (running := self.get(account, kind)) and not running.binding:
            self._running.pop(_identity(account, kind), None)


def _identity(account: Account, kind: str) -> Hashable:
    digest = hashlib.sha256((account.endpoint.key or "").encode()).digest()
    return account.name, account.endpoint.base, digest, kind
