"""One line of the search history.

It is a type of its own so that nothing reaches the file merely by being added to the record.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct

from markers.record import Page, Record, Tokens, WebCall

VERSION = 1

_MAX_CALLS = 100
_MAX_PER_CALL = 10
_MAX_CITED = 30
# With any other status, a server's words may quote the request, and so the prompt.
_ABOUT_THE_ACCOUNT_OR_HOST = (401, 402, 429, 502, 503, 504)


class Link(Struct):
    title: str
    url: str


class Call(Struct, omit_defaults=True):
    kind: str
    terms: tuple[str, ...]
    found: int
    results: list[Link]
    """The first few of those that were found."""
    failure: str | None = None
    seconds: float | None = None
    engine: str | None = None


class Entry(Struct, rename="camel"):
    version: int
    time: datetime
    source: str
    format: str
    model: str
    way: str | None
    calls: list[Call]
    cited: list[Link]
    billed: Tokens | None
    paid_calls: int
    error: str | None

    def mentions(self, word: str) -> bool:
        return word.casefold() in "\n".join(filter(None, self._texts())).casefold()

    def _texts(self) -> Iterator[str | None]:
        yield from (self.source, self.model, self.way, self.error)
        for call in self.calls:
            yield from (*call.terms, call.failure, call.engine)
        for link in (*self.cited, *(link for call in self.calls for link in call.results)):
            yield from (link.title, link.url)


def entry_for(record: Record) -> Entry | None:
    """None where the model did nothing on the web, and nothing kept it from doing so."""
    error = _error(record)
    if not record.calls and not error:
        return None
    return Entry(
        version=VERSION,
        time=datetime.fromtimestamp(record.started, UTC),
        source=record.source,
        format=record.format,
        model=record.model,
        way=record.used.way if record.used else None,
        calls=list(map(_call, record.calls[:_MAX_CALLS])),
        cited=_links(record.cited[:_MAX_CITED]),
        billed=record.billed,
        paid_calls=record.paid_calls,
        error=error,
    )


def _error(record: Record) -> str | None:
    """The failure of a request that we left alone is no matter for this history."""
    if record.failed_in_every_way:
        return f"status {record.status}"
    if not record.used and not record.calls:
        refused = [attempt for attempt in record.attempts if attempt.outcome == "refused"]
        ways = ", ".join(f"{attempt.way} (status {attempt.status})" for attempt in refused)
        return f"refused: {ways}" if ways else None
    if record.error and record.status in (None, *_ABOUT_THE_ACCOUNT_OR_HOST):
        return record.error
    if record.has_error_status:
        return f"status {record.status}"
    return record.error and f"it failed after status {record.status}"


def _call(call: WebCall) -> Call:
    return Call(
        kind=call.kind,
        terms=call.terms[:_MAX_PER_CALL],
        found=len(call.results),
        results=_links(call.results[:_MAX_PER_CALL]),
        failure=call.failure,
        seconds=call.seconds and round(call.seconds, 2),
        engine=call.engine,
    )


def _links(pages: list[Page]) -> list[Link]:
    return [Link(page.title, page.url) for page in pages]
