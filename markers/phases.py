"""When a block of markers opens and closes.

A phase is a run of web calls with nothing of the model's between them. It has two states:

    closed --a line is due--> open --the model thinks, writes, calls a tool or ends--> closed

Each call gives one line when its action becomes known, and one more if it fails. A failure that
arrives after its phase has closed opens a new one.
"""

from collections.abc import Callable
from typing import Protocol

from markers.lines import Action, notice_line


class Blocks(Protocol):
    """A format's way of showing a phase."""

    def open_block(self) -> None: ...

    def write_line(self, line: str) -> None: ...

    def close_block(self, text: str) -> None: ...


class Phases:
    def __init__(
        self, report: Callable[[str], None], *, visible: bool, notice: str | None = None
    ) -> None:
        """A notice is shown even where the actions are not, as for a client's own search."""
        self._report = report
        self._visible = visible
        self._actions: dict[object, Action] = {}
        self._open_lines: list[str] = []
        self._waiting_notice = notice

    @property
    def searched(self) -> bool:
        return bool(self._actions)

    def started(self, blocks: Blocks, call: object, action: Action) -> None:
        """Formats repeat an action as its call goes on; the first mention counts."""
        if call not in self._actions:
            self._actions[call] = action
            self._add(blocks, action.line())

    def failed(self, blocks: Blocks, call: object, code: str) -> None:
        self._add(blocks, self._actions.get(call, Action("search")).failure_line(code))

    def unavailable(self, blocks: Blocks, reason: str) -> None:
        self._add(blocks, notice_line(reason))

    def end(self, blocks: Blocks) -> None:
        """Call this before anything of the model's goes out, and before the reply ends."""
        if self._waiting_notice:
            self._show(blocks, notice_line(self._waiting_notice))
            self._waiting_notice = None
        if self._open_lines:
            lines, self._open_lines = self._open_lines, []
            blocks.close_block("".join(lines))

    def _add(self, blocks: Blocks, line: str) -> None:
        self._report(line)
        if self._visible:
            self._show(blocks, line)

    def _show(self, blocks: Blocks, line: str) -> None:
        if not self._open_lines:
            blocks.open_block()
        self._open_lines.append(line)
        blocks.write_line(line)


class WholeBlocks:
    """Blocks for a reply that is not streamed, where only the finished text matters."""

    def __init__(self, add: Callable[[str], None]) -> None:
        self._add = add

    def open_block(self) -> None:
        pass

    def write_line(self, line: str) -> None:
        pass

    def close_block(self, text: str) -> None:
        self._add(text)
