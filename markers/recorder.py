"""The one door through which words enter a record, and from there a log or a file."""

import time
from collections.abc import Callable, Iterable

from markers.lines import Action, one_line
from markers.record import Page, Record, WebCall
from markers.redaction import scrub

# A reply that never stops searching must not fill the memory.
_MOST_ENTRIES = 200
_MOST_RESULTS = 20


class Recorder:
    def __init__(
        self, record: Record, keys: list[str], on_event: Callable[[str], None] = lambda line: None
    ) -> None:
        """`on_event` gets a line for each web call and each note, as it happens."""
        self.record = record
        self.keys = keys
        self._on_event = on_event
        self._calls: dict[object, tuple[WebCall, float]] = {}

    def clean(self, words: str, limit: int = 600) -> str:
        """Others' words, made fit to be shown."""
        return one_line(scrub(words, self.keys), limit)

    def call_started(self, call_id: object, action: Action) -> None:
        action = Action(action.kind, tuple(map(self.clean, action.terms)))
        self._on_event(action.line().strip())
        if len(self.record.calls) < _MOST_ENTRIES:
            self.record.calls.append(WebCall(action.kind, action.terms))
            self._calls[call_id] = self.record.calls[-1], time.monotonic()

    def call_ended(self, call_id: object, pages: list[Page], failure: str | None) -> None:
        if call_id not in self._calls:
            return
        call, start = self._calls[call_id]
        if call.seconds is None:
            call.seconds = round(time.monotonic() - start, 3)
        call.results += map(self._clean_page, pages[: _MOST_RESULTS - len(call.results)])
        if failure:
            call.failure = self.clean(failure, 60)
            self._on_event(Action(call.kind, call.terms).failure_line(call.failure).strip())

    def call_served(self, call_id: object, engine: str | None, seconds: float) -> None:
        """The relay knows more of its own calls than their events tell."""
        if call_id in self._calls:
            call = self._calls[call_id][0]
            call.engine, call.seconds = engine, round(seconds, 3)

    def cite(self, page: Page) -> None:
        if len(self.record.cited) < _MOST_ENTRIES:
            self.record.cited.append(self._clean_page(page))

    def changed(self, changes: Iterable[str]) -> None:
        self.record.changes = list(map(self.clean, changes))

    def note(self, words: str) -> None:
        words, notes = self.clean(words), self.record.notes
        if words not in notes and len(notes) < _MOST_ENTRIES:
            notes.append(words)
            self._on_event(words)

    def fail(self, message: str) -> None:
        """The first error is the cause, and later ones are its effects."""
        self.record.error = self.record.error or self.clean(message)

    def _clean_page(self, page: Page) -> Page:
        return Page(self.clean(page.title), self.clean(page.url, 2000), self.clean(page.snippet))
