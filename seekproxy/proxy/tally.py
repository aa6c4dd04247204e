"""What has happened since the proxy started. The launcher's summary and `doctor` read it."""

from dataclasses import dataclass, field

_MAX_KINDS = 50


@dataclass
class Tally:
    requests: int = 0
    with_search: int = 0
    searches: int = 0
    pages: int = 0
    paid_calls: int = 0
    skips: dict[str, int] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    other_hosts: dict[str, int] = field(default_factory=dict)
    distrusted_for: dict[str, int] = field(default_factory=dict)
    latest_markers: list[str] = field(default_factory=list)
    """Those of the latest request, taken from upstream's events and never from its words."""
    latest_error: str | None = None

    def skipped(self, reason: str) -> None:
        self.requests += 1
        self.count(self.skips, reason)

    @staticmethod
    def count(counts: dict[str, int], kind: str) -> int:
        if kind not in counts and len(counts) >= _MAX_KINDS:
            kind = "others"
        counts[kind] = counts.get(kind, 0) + 1
        return counts[kind]
