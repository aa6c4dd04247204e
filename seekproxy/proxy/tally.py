"""What has happened since the proxy started. The summary and `doctor` read it.

It goes from the proxy to the launcher as JSON, so it holds plain values only.
"""

from dataclasses import dataclass, field
from typing import Any

from markers.record import SEARCH_KINDS, Attempt, Record

_MAX_KINDS = 50


@dataclass
class Tally:
    requests: int = 0
    offered: int = 0
    """Requests in which the model was offered search."""
    searched: int = 0
    """Requests in which a web call of the model's succeeded."""
    searches: int = 0
    pages: int = 0
    paid_calls: int = 0
    input_tokens: int = 0
    """As billed, with the cached ones."""
    cached_tokens: int = 0
    output_tokens: int = 0
    doubtful_ways: dict[str, int] = field(default_factory=dict)
    """The offers that were made in a patchy or unverified way."""
    doubtful_sources: dict[str, int] = field(default_factory=dict)
    refusals: dict[str, int] = field(default_factory=dict)
    unavailable_ways: dict[str, int] = field(default_factory=dict)
    failed_calls: dict[str, int] = field(default_factory=dict)
    skips: dict[str, int] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    other_hosts: dict[str, int] = field(default_factory=dict)
    distrusted_for: dict[str, int] = field(default_factory=dict)
    latest: dict[str, Any] | None = None
    """The record of the exchange that ended last."""

    def add(self, record: Record) -> None:
        """Count an exchange that has ended."""
        self.latest = record.to_builtins()
        self.requests += 1
        if failure := record.error or _bare_status(record):
            self.count(self.errors, failure)
        if record.failed_in_every_way:
            return
        if record.skipped:
            self.count(self.skips, record.skipped)
        for attempt in record.attempts:
            self._add_attempt(attempt, record)
        for call in record.calls:
            if call.failure:
                self.count(self.failed_calls, call.failure)
            elif call.kind in SEARCH_KINDS:
                self.searches += 1
            else:
                self.pages += 1
        self.searched += any(not call.failure for call in record.calls)
        self.paid_calls += record.paid_calls
        if record.billed:
            self.input_tokens += record.billed.input
            self.cached_tokens += record.billed.cached
            self.output_tokens += record.billed.output

    def _add_attempt(self, attempt: Attempt, record: Record) -> None:
        source = record.source
        if attempt.outcome == "refused":
            cause = attempt.reason or f"status {attempt.status}"
            self.count(self.refusals, f"{attempt.way} on {source}: {cause}")
        elif attempt.outcome == "unavailable" and attempt.reason != record.skipped:
            self.count(self.unavailable_ways, f"{attempt.way} on {source}: {attempt.reason}")
        elif attempt.outcome == "used":
            self.offered += 1
            if attempt.trust != "reliable":
                self.count(self.doubtful_ways, f"{attempt.way} on {source} is {attempt.trust}")
                self.count(self.doubtful_sources, source)

    def skipped(self, reason: str) -> None:
        """Count a request that was turned away before it had a record."""
        self.requests += 1
        self.count(self.skips, reason)

    @staticmethod
    def count(counts: dict[str, int], kind: str) -> int:
        if kind not in counts and len(counts) >= _MAX_KINDS:
            kind = "others"
        counts[kind] = counts.get(kind, 0) + 1
        return counts[kind]


def _bare_status(record: Record) -> str | None:
    if record.has_error_status:
        return f"{record.source} answered with status {record.status}"
    return None
