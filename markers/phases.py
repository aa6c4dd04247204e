"""When a block of markers opens and closes.

A phase is a run of web calls with nothing of the model's between them. It has two states:

    closed --a line is due--> open --the model thinks, writes, calls a tool or ends--> closed

Each call gives one line when its action becomes known. When it finishes, it gives one more if it
failed, or one for each of the first new pages that it found. A call that finishes after its phase
has closed opens a new one.
"""

from typing import Protocol

from markers.citations import source_line
from markers.lines import Action, notice_line
from markers.record import SEARCH_KINDS, Page
from markers.recorder import Recorder

_SOURCES_PER_SEARCH = 3


class Blocks(Protocol):
    """A format's way of showing a phase."""

    def open_block(self) -> None: ...

    def write_line(self, line: str) -> None: ...

    def close_block(self, text: str) -> None: ...


class Phases:
    def __init__(
        self, blocks: Blocks, recorder: Recorder, *, actions: bool, sources: bool, notices: bool
    ) -> None:
        """The flags say which lines the reader sees. The recorder hears of everything."""
        self._blocks = blocks
        self._recorder = recorder
        self._shows_actions, self._shows_sources, self._shows_notices = actions, sources, notices
        self._actions: dict[object, Action] = {}
        self._running: set[object] = set()
        self._open_lines: list[str] = []
        self._waiting_notice: str | None = None
        self.batches = 0
        """Calls that run at once are one batch, after which the model reads its context again."""
        self.found: dict[str, Page] = {}
        """The first new pages of each search, by URL."""

    @property
    def searched(self) -> bool:
        return self.batches > 0

    def started(self, call_id: object, action: Action | None) -> None:
        """Formats repeat a call as it goes on, at first maybe without its action."""
        if call_id in self._actions:
            return
        self.batches += not self._running
        self._running.add(call_id)
        if action:
            self._actions[call_id] = action
            self._recorder.call_started(call_id, action)
            if self._shows_actions:
                self._show(action.line())

    def finished(self, call_id: object, pages: list[Page], failure: str | None) -> None:
        self.started(call_id, Action("search"))
        self._running.discard(call_id)
        self._recorder.call_ended(call_id, pages, failure)
        action = self._actions[call_id]
        if failure and self._shows_actions:
            self._show(action.failure_line(failure))
        if action.kind in SEARCH_KINDS:
            new = {page.url: page for page in pages if page.url not in self.found}
            for page in list(new.values())[:_SOURCES_PER_SEARCH]:
                self.found[page.url] = page
                if self._shows_sources:
                    self._show(source_line(page))

    def unavailable(self, reason: str) -> None:
        """The notice waits for the next `end`, when the reply is sure to have begun."""
        if self._shows_notices:
            self._waiting_notice = reason

    def end(self) -> None:
        """Call this before anything of the model's goes out, and before the reply ends."""
        if self._waiting_notice:
            self._show(notice_line(self._waiting_notice))
            self._waiting_notice = None
        if self._open_lines:
            lines, self._open_lines = self._open_lines, []
            self._blocks.close_block("".join(lines))

    def _show(self, line: str) -> None:
        if not self._open_lines:
            self._blocks.open_block()
        self._open_lines.append(line)
        self._blocks.write_line(line)
