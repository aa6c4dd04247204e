"""What the user is told of one request: log lines, the flow's comment, a header, the tally."""

from collections.abc import Callable
from typing import Any

from mitmproxy import http

from markers.citations import Page
from markers.lines import one_line
from seekproxy.proxy import log
from seekproxy.proxy.keys import scrub
from seekproxy.proxy.tally import Tally
from seekproxy.wire.limits import Unreadable

HEADER = "X-Seekproxy"
_MAX_COMMENT = 20_000


class Report:
    def __init__(self, flow: http.HTTPFlow, subject: str, tally: Tally, keys: list[str]) -> None:
        self.keys = keys
        self.error: str | None = None
        self.remember: Callable[[str, list[Any]], None] | None = None
        self._flow = flow
        self.subject = subject
        self._tally = tally
        self._note = ""
        self._markers: list[str] = []
        self._faulted = False

    def clean(self, words: str) -> str:
        """Others' words, made fit to be shown."""
        scrubbed = scrub(words.encode(errors="replace"), self.keys)
        return one_line(scrubbed.decode(), 600)

    def begin(self, note: str, *, searches: bool) -> None:
        tally, note = self._tally, self.clean(note)
        tally.latest_markers, tally.latest_error = self._markers, None
        if searches:
            tally.requests += 1
            tally.with_search += 1
        else:
            tally.skipped(note)
        self._announce(note if searches else f"skipped; {note}")

    def unreadable(self, fault: Exception) -> None:
        self.begin(f"the request could not be read: {_cause(fault)}", searches=False)

    def refused(self, reason: str) -> None:
        """The second try is counted in this one's stead."""
        self._tally.requests -= 1
        self._tally.with_search -= 1
        self._announce(f"refused; {reason}")

    def stamp(self, response: http.Response) -> None:
        response.headers[HEADER] = self._note.encode("ascii", "backslashreplace").decode()

    def marker(self, line: str) -> None:
        line = self.clean(line)
        if line.startswith(("[search:", "[search]", "[image_search")):
            self._tally.searches += 1
        elif line.startswith(("[open_page", "[find_in_page")):
            self._tally.pages += 1
        if self._add_to_comment(line):
            self._markers.append(line)
        self._flow.marked = self._flow.marked or ":mag:"
        log.info(f"{self.subject}: {line}")

    def cited(self, page: Page) -> None:
        self._add_to_comment(self.clean(page.line()))

    def paid_call(self) -> None:
        self._tally.paid_calls += 1

    def hid(self, call_id: str, hidden: list[Any]) -> None:
        if self.remember:
            self.remember(call_id, hidden)

    def failed(self, message: str) -> None:
        if self.error is None:
            self.error = self._tally.latest_error = self.clean(message)
            self._tally.count(self._tally.errors, self.error)
            self._add_to_comment(f"error: {self.error}")
            log.warning(f"{self.subject}: error: {self.error}")

    def fault(self, fault: Exception) -> None:
        if self._faulted:
            return
        self._faulted = True
        cause = _cause(fault)
        self._add_to_comment(f"not rewritten: {cause}")
        log.warning(f"{self.subject}: something could not be rewritten: {cause}")

    def _announce(self, note: str) -> None:
        self._note = note
        self._flow.comment = f"seekproxy: {note}"
        log.info(f"{self.subject}: {note}")

    def _add_to_comment(self, line: str) -> bool:
        fits = len(self._flow.comment) < _MAX_COMMENT
        if fits:
            self._flow.comment += f"\n{line}"
        return fits


def _cause(fault: Exception) -> str:
    """Of an unforeseen error, only the kind and the place: its message could quote anything."""
    if isinstance(fault, Unreadable):
        return str(fault)
    if isinstance(fault, RecursionError):
        return "its JSON is nested too deeply"
    place, trace = "", fault.__traceback__
    while trace:
        place = f" in {trace.tb_frame.f_globals['__name__']}, line {trace.tb_lineno}"
        trace = trace.tb_next
    return f"{type(fault).__name__}{place}"
