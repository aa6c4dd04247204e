"""When the client gets a reply's head, what has been written of it, and signs of life."""

import time
from collections.abc import Callable
from typing import Protocol

from seekproxy.upstream.http import Headers, without
from seekproxy.wire.reader import Handling
from seekproxy.wire.reply import MarkingRewriter

HEARTBEAT_SECONDS = 0.5
# The first byte of a whole reply fixes its status at 200, so it waits longer than most searches.
_WHOLE_KEEP_ALIVE_SECONDS = 10


class Client(Protocol):
    def begin(self, status: int, reason: str, headers: Headers) -> None: ...

    async def write(self, data: bytes) -> None:
        """Returns only when the client has room for more."""

    def has_its_ending(self) -> None:
        """From now on a hang-up is no failure."""


class Outflow:
    def __init__(
        self,
        client: Client,
        rewriter: MarkingRewriter,
        on_ending: Callable[[], None],
        handling: Handling,
    ) -> None:
        """`on_ending` is called once, before the client gets the end and so may ask again."""
        self.headers: Headers = []
        self.has_begun = False
        self.failure_status: int | None = None if handling == "patched" else 502
        """What a whole reply that fails is sent with, if not with upstream's 200."""
        self._client = client
        self._rewriter = rewriter
        self._writer = rewriter.writer
        self._on_ending: Callable[[], None] | None = on_ending
        self._handling = handling
        self._last_sign_of_life = time.monotonic()

    async def flush(self, *, is_last: bool = False) -> None:
        writer, now = self._writer, time.monotonic()
        if writer.streams and writer.has_new_event:
            self._last_sign_of_life = now
        elif not self._rewriter.ended:
            self._keep_alive(now)
        data = writer.take()
        if not self.has_begun and (data or is_last or writer.streams):
            self._begin()
        if self._on_ending and (is_last or (self._rewriter.ended and writer.streams)):
            on_ending, self._on_ending = self._on_ending, None
            on_ending()
            self._client.has_its_ending()
        if data:
            await self._client.write(data)

    def _keep_alive(self, now: float) -> None:
        """Upstream is busy, but with what the client does not see."""
        quiet = now - self._last_sign_of_life
        if not (self._rewriter.phases.searched or self._handling == "bridged"):
            return
        if self._writer.streams and quiet >= HEARTBEAT_SECONDS:
            self._rewriter.heartbeat()
            self._last_sign_of_life = now
        elif quiet >= _WHOLE_KEEP_ALIVE_SECONDS:
            self._writer.keep_alive(b"\n")
            self._last_sign_of_life = now

    def _begin(self) -> None:
        self.has_begun, headers, streams = True, self.headers, self._writer.streams
        if self._handling != "patched":
            kind = "text/event-stream" if streams else "application/json"
            headers = [*without(headers, "content-type"), ("Content-Type", kind)]
        has_failed = self._rewriter.recorder.record.error and not streams
        self._client.begin((has_failed and self.failure_status) or 200, "", headers)
