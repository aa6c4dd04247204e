"""What happened in one exchange.

The log, the header, the comment, the view, the summary, the history and `doctor` only read this.
Every text in it is one printable line without keys: `Recorder` sees to that as it is filled in.
"""

import time
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct, field

Kind = Literal["search", "open_page", "find_in_page", "image_search"]
SEARCH_KINDS: tuple[Kind, ...] = ("search", "image_search")
"""The others read a page."""
Trust = Literal["reliable", "patchy", "unverified"]
Fate = Literal["unfit", "unavailable", "paused", "refused", "used"]


class Page(Struct, frozen=True):
    title: str
    url: str
    snippet: str = ""


class WebCall(Struct):
    """One thing that the model did on the web."""

    kind: Kind
    terms: tuple[str, ...] = ()
    """The queries; or the URL; or a pattern and then the URL."""
    results: list[Page] = []
    failure: str | None = None
    seconds: float | None = None
    engine: str | None = None
    """The relay's engine that answered. None for a provider's own search."""


class Attempt(Struct):
    """One way of searching that was considered for the request."""

    way: str
    outcome: Fate
    """`unfit` and `unavailable` were never sent, `paused` not this time, and `refused` in vain."""
    trust: Trust = "reliable"
    bridged_to: str | None = None
    """`Responses` or `Messages`, where a Chat request went in that format."""
    has_fee: bool = False
    reason: str = ""
    """Why it gave way."""
    status: int | None = None
    """Of a refusal."""


class Tokens(Struct, frozen=True):
    input: int = 0
    """With the cached ones."""
    cached: int = 0
    output: int = 0


class Record(Struct):
    source: str
    format: str
    model: str = ""
    started: float = field(default_factory=time.time)
    attempts: list[Attempt] = []
    skipped: str | None = None
    """Why the request went without our search."""
    on_channel: bool = True
    changes: list[str] = []
    """What we added to the request, renamed in it or removed from it, a sentence each."""
    ignored: list[str] = []
    """The client's settings that the provider ignores beside its search."""
    calls: list[WebCall] = []
    cited: list[Page] = []
    paid_calls: int = 0
    billed: Tokens | None = None
    shown: Tokens | None = None
    """As the client was told. Its input is that of one step, where `billed` has the sum."""
    notes: list[str] = []
    """Oddities that did not fail the reply."""
    status: int | None = None
    error: str | None = None

    @property
    def used(self) -> Attempt | None:
        """The way in which the model was offered search. `calls` tells whether it searched."""
        return next((attempt for attempt in self.attempts if attempt.outcome == "used"), None)

    @property
    def has_error_status(self) -> bool:
        return (self.status or 0) >= 400

    @property
    def failed_in_every_way(self) -> bool:
        """Then the plain request failed too, so search was not what upstream refused."""
        was_refused = any(attempt.outcome == "refused" for attempt in self.attempts)
        return was_refused and not self.used and self.has_error_status

    def to_builtins(self) -> dict[str, Any]:
        """mitmproxy cannot save a flow whose metadata holds other objects."""
        builtins: dict[str, Any] = msgspec.to_builtins(self)
        return builtins

    @classmethod
    def from_builtins(cls, builtins: object) -> Self:
        return msgspec.convert(builtins, cls)
