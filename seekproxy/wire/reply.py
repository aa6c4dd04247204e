"""What the rewriters of all formats share.

A rewriter is fed one event at a time, with the frame that it came in, and appends to `out`.
Wherever an event needs no change, that frame goes out again.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, ClassVar, Protocol

from markers.citations import Citations, Page
from markers.phases import Phases
from seekproxy.wire.actions import read_citation
from seekproxy.wire.aliases import Aliases
from seekproxy.wire.codec import Json
from seekproxy.wire.errors import any_format_error, error_message

SIGNATURE = "c2Vla3Byb3h5"
"""Clients drop or misplace thinking that has no signature. This is "seekproxy" in Base64."""


@dataclass(frozen=True)
class Presentation:
    """What the client is to see of a search."""

    native: bool = False
    """The client declared search itself, so it keeps the provider's own items."""
    markers: bool = True
    sources_in_thinking: bool = False
    sources_in_answer: bool = False
    notice: str | None = None
    """Why this reply has no search."""
    aliases: Aliases = field(default_factory=Aliases)


class Observer(Protocol):
    def marker(self, line: str) -> None:
        """A marker line was due, whether or not the client is shown it."""

    def cited(self, page: Page) -> None: ...

    def failed(self, message: str) -> None:
        """The reply ended in an error."""

    def hid(self, call_id: str, hidden: list[Any]) -> None:
        """The reply ends in a client's tool call, and the model will need `hidden` again."""


class Rewriter(ABC):
    translates: ClassVar[bool] = False
    """Whether upstream speaks another format than the client, who then cannot use its bytes."""

    def __init__(self) -> None:
        self.out: list[bytes] = []
        self.ended = False
        """Whether the client has had the ending of this reply, good or bad."""

    @abstractmethod
    def event(self, event: Json, frame: bytes | None) -> None: ...

    def other_frame(self, frame: bytes) -> None:
        """A comment, `[DONE]`, or something that could not be understood."""
        self.out.append(frame)

    @abstractmethod
    def fail(self, message: str) -> None:
        """End the stream with an error in the client's format."""

    @abstractmethod
    def whole(self, reply: Json) -> Json | None:
        """A reply that is not streamed, rewritten; None if it needs no change."""

    def whole_failure(self, message: str) -> Json:
        """An error in the place of a whole reply."""
        error = any_format_error(message)
        return self.whole(error) or error


class MarkingRewriter(Rewriter):
    """Turns a format's native search items into markers."""

    def __init__(self, show: Presentation, observer: Observer) -> None:
        super().__init__()
        self.show = show
        self.observer = observer
        self.citations = Citations()
        notice = show.notice if show.markers else None
        self.phases = Phases(
            observer.marker, visible=show.markers and not show.native, notice=notice
        )
        self.first_call_id: str | None = None

    def cite(self, citations: Iterable[Json] | None) -> None:
        if not self.phases.searched:
            return
        for title, url in filter(None, map(read_citation, citations or ())):
            if page := self.citations.add(title, url):
                self.observer.cited(page)

    def sources_for_answer(self) -> str:
        return self.citations.take_markdown() if self.show.sources_in_answer else ""

    def note_call(self, call_id: str | None) -> None:
        self.first_call_id = self.first_call_id or call_id

    def note_hidden(self, hidden: list[Any] | None) -> None:
        if hidden and self.first_call_id and not self.show.native:
            self.observer.hid(self.first_call_id, hidden)

    def note_error(self, error: object) -> None:
        self.ended = True
        self.observer.failed(error_message(error))


def phases_of(items: Iterable[Json | None]) -> list[list[Json | None]]:
    """The runs of native items, given None in the place of each item that the client sees."""
    return [list(run) for native, run in groupby(items, key=bool) if native]
