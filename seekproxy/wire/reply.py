"""What the rewriters of all formats share. A rewriter turns native search items into markers."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from markers.citations import source_list
from markers.phases import Phases
from markers.record import Page, Tokens
from markers.recorder import Recorder
from seekproxy.wire.actions import read_pages
from seekproxy.wire.aliases import Aliases
from seekproxy.wire.codec import Json
from seekproxy.wire.errors import error_message
from seekproxy.wire.stage import CUT_SHORT, Stage
from seekproxy.wire.usage import BILLED, UsageFormat
from seekproxy.wire.writer import Writer

SIGNATURE = "c2Vla3Byb3h5"
"""Clients drop or misplace thinking that has no signature. This is "seekproxy" in Base64."""


@dataclass(frozen=True)
class Presentation:
    """What the client is to see of a search."""

    keeps_items: bool = False
    """The client declared search itself, so it gets search items instead of markers."""
    markers: bool = True
    sources_in_thinking: bool = False
    sources_in_answer: bool = False
    usage_of_one_step: bool = False
    notice: str | None = None
    """Why this reply has no search."""
    aliases: Aliases = field(default_factory=Aliases)
    as_asked: Json = field(default_factory=dict)
    """The members of the request that we may have changed and that a reply repeats."""
    thinking_key: str = "reasoning_content"
    """Where Chat's markers go, until the reply shows where it keeps its own thinking."""
    item_types: tuple[str, ...] = ()
    """The provider's own names for a search item."""
    annotations_are_results: bool = False


class MarkingRewriter(Stage):
    usage: ClassVar[UsageFormat]

    def __init__(self, show: Presentation, recorder: Recorder, writer: Writer) -> None:
        self.show = show
        self.recorder = recorder
        self.writer = writer
        actions = show.markers and not show.keeps_items
        self.phases = Phases(
            self,
            recorder,
            actions=actions,
            sources=actions and show.sources_in_thinking,
            notices=show.markers,
        )
        if show.notice:
            self.phases.unavailable(show.notice)
        self.ended = False
        """Whether the client has had the ending of this reply, good or bad."""
        self.answer: list[str] = []
        """The text that the client got, by which this reply is known when it comes back."""
        self.envelope: Json = {}
        """What last told the client the reply's id. Empty until the reply has opened."""
        self.step_input: Tokens | None = None
        """The input of one inference step, where the format or the relay tells it."""
        self._cited: dict[str, Page] = {}
        self._listed_sources = False
        self._batches_before_call: int | None = None

    @abstractmethod
    def open_block(self) -> None: ...

    @abstractmethod
    def write_line(self, line: str) -> None: ...

    @abstractmethod
    def close_block(self, text: str) -> None: ...

    @abstractmethod
    def heartbeat(self) -> None:
        """Send an event that says nothing. Clients' idle timers do not count comments."""

    def other_frame(self, frame: bytes) -> None:
        self.writer.other_frame(frame)

    def close(self) -> None:
        self.fail(CUT_SHORT)

    def withdraw_search(self, reason: str) -> None:
        """From here on the reply comes from a request without search."""
        reason = self.recorder.clean(reason)
        self.recorder.note(f"search became unavailable: {reason}")
        self.phases.unavailable(reason)

    def cite(self, citations: object) -> None:
        for page in read_pages(citations) if self.phases.searched else ():
            if page.url not in self._cited:
                self._cited[page.url] = page
                self.recorder.cite(page)

    @property
    def owes_sources(self) -> bool:
        return self.show.sources_in_answer and self.phases.searched and not self._listed_sources

    def take_source_list(self) -> str:
        """The cited pages. Some ways cite nothing, and then a final answer lists what was found."""
        if not self.owes_sources:
            return ""
        self._listed_sources = True
        is_final = self._batches_before_call is None
        listed = source_list((self._cited or (self.phases.found if is_final else {})).values())
        self.answer.append(listed)
        return listed

    def note_client_call(self) -> None:
        """The reply ends in this step, so the model does not read what is searched from now on."""
        if self._batches_before_call is None:
            self._batches_before_call = self.phases.batches

    def note_error(self, error: object) -> None:
        self.ended = True
        self.recorder.fail(error_message(error))

    def shown_usage(self, billed: Json) -> Json | None:
        """Clients read the input as the size of their context, so it must not be a sum.

        None where upstream's figures stand.
        """
        record = self.recorder.record
        record.billed = record.shown = total = self.usage.read(billed)
        if not (self.show.usage_of_one_step and self.phases.searched):
            return None
        read = self._batches_before_call
        steps = 1 + (self.phases.batches if read is None else read)
        step = self.step_input or Tokens(total.input // steps, total.cached // steps)
        if step.input >= total.input:
            return None
        record.shown = Tokens(step.input, step.cached, total.output)
        return {**self.usage.with_input(billed, step), BILLED: billed}
