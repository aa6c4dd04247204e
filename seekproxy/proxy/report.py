"""A record, in the few words that a header, a log line and a flow's comment have room for."""

from markers.record import SEARCH_KINDS, Attempt, Record
from markers.wording import counted

METADATA_KEY = "seekproxy"
"""Where a flow's record lies in its metadata."""


def subject(record: Record) -> str:
    return " ".join(filter(None, (record.source, record.model, record.format)))


def way_of(attempt: Attempt) -> str:
    return f"{attempt.way}; bridged to {attempt.bridged_to}" if attempt.bridged_to else attempt.way


def note(record: Record) -> str:
    """In which way search was offered, or why it was not. It starts with the way's name."""
    if not (used := record.used):
        return f"{'skipped' if record.on_channel else 'passed on'}; {record.skipped}"
    parts = [way_of(used)]
    if used.trust != "reliable":
        parts.append(used.trust)
    if record.ignored:
        parts.append(f"ignores {', '.join(record.ignored)}")
    return "; ".join(parts)


def comment(record: Record) -> str:
    searches = sum(call.kind in SEARCH_KINDS for call in record.calls)
    counts = (searches, "search", "searches"), (len(record.calls) - searches, "page", "pages")
    done = ", ".join(counted(count, one, many) for count, one, many in counts if count)
    if used := record.used:
        words = f"{done} with {used.way}" if done else f"{used.way} offered, no search"
    else:
        words = "; ".join(filter(None, (done, note(record))))
    return f"seekproxy: {words}" + "; failed" * bool(record.error)
