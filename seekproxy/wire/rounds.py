"""Several upstream replies, told to the client as one that searched.

Each format's `Rounds` holds back the calls to the relay's functions and the ending of every round
but the last, and reports a call as that format's own search item. Until the model calls one of
those functions it changes nothing, so a reply without a search passes as it came.
"""

import secrets
from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from markers.lines import Action
from markers.record import Page
from seekproxy.wire.codec import Json
from seekproxy.wire.markup import MarkupFilter
from seekproxy.wire.reply import MarkingRewriter
from seekproxy.wire.stage import CUT_SHORT, Fold, Stage
from seekproxy.wire.usage import summed


@dataclass(frozen=True)
class FunctionCall:
    id: str
    name: str
    arguments: str
    in_markup: bool = False
    """Whether it stood in the text, so that the round's own turn lacks it."""


@dataclass
class Round:
    fold: Fold
    calls: list[FunctionCall] = field(default_factory=list)
    has_client_calls: bool = False
    has_text: bool = False
    complete: bool = False
    has_last_event: bool = False
    """On Chat, the usage may still follow once a round is complete."""
    cut_off: bool = False
    """Whether a limit or a filter ended it, rather than the model."""
    usage: Json | None = None


class Rounds(Stage):
    fold: ClassVar[type[Fold]]
    item_prefix: ClassVar[str]
    """What the ids of our search items start with, by which they are known when they come back."""

    def __init__(
        self,
        rewriter: MarkingRewriter,
        names: Collection[str],
        on_call: Callable[[FunctionCall], None],
    ) -> None:
        """`on_call` hears of a call as soon as it is complete, while its round goes on."""
        self.rewriter = rewriter
        self.names = names
        self.round = Round(self.fold())
        self.is_first = True
        self.markup = MarkupFilter(names)
        self.reply_id = self.stored_as = ""
        """Where upstream may store replies: the id that the client got, and the last round's."""
        self._on_call = on_call
        self._earlier_usage: Json | None = None

    @property
    def passes_through(self) -> bool:
        return self.is_first and not self.round.calls

    @property
    def holds_an_ending(self) -> bool:
        """Whether the reply now waits for us, and no longer for upstream."""
        return self.round.has_last_event and not self.passes_through

    def next_round(self) -> None:
        self._earlier_usage = summed(self._earlier_usage, self.round.usage)
        self.round, self.is_first = Round(self.fold()), False

    def new_item_id(self) -> str:
        return self.item_prefix + secrets.token_hex(12)

    @abstractmethod
    def report_start(self, item_id: str, action: Action) -> None: ...

    @abstractmethod
    def report_end(
        self, item_id: str, action: Action, pages: Sequence[Page], failure: str | None
    ) -> None: ...

    @abstractmethod
    def entries(self, results: Sequence[str]) -> list[Json]:
        """This round and a result for each of its calls, as they go into the next request."""

    @abstractmethod
    def end(self) -> None:
        """Send this round's ending as that of the whole reply."""

    def other_frame(self, frame: bytes) -> None:
        self.rewriter.other_frame(frame)

    def close(self) -> None:
        if self.passes_through:
            self.rewriter.close()
        elif not self.round.complete:
            self.fail(CUT_SHORT)

    def fail(self, message: str) -> None:
        self.rewriter.fail(message)

    def take_call(self, call_id: str | None, name: str, arguments: str) -> None:
        self._add(FunctionCall(call_id or _new_call_id(), name, arguments))

    def take_markup_calls(self, calls: list[tuple[str, str]]) -> None:
        for name, arguments in calls:
            self._add(FunctionCall(_new_call_id(), name, arguments, in_markup=True))

    def total_usage(self) -> Json | None:
        if self.round.usage:
            self.rewriter.step_input = self.rewriter.usage.read(self.round.usage)
        return summed(self._earlier_usage, self.round.usage)

    def _add(self, call: FunctionCall) -> None:
        self.round.calls.append(call)
        self._on_call(call)


def _new_call_id() -> str:
    return f"call_{secrets.token_hex(12)}"
