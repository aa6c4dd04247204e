"""The stages through which a reply's events pass, on their way from upstream to the client.

    Reader -> [Lookout] -> [Transcript] -> [a bridge, or Rounds] -> a MarkingRewriter -> Writer

Every reply is handled as a stream: the reader unfolds a whole one into events, and the writer folds
them up again. An event travels with the frame that it came in. A stage that changes the event
drops the frame, so whatever needs no change goes out byte for byte.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from seekproxy.wire.codec import Json

Frame = bytes | None
"""None for an event that was made or changed. Empty for an unchanged part of a whole reply."""

CUT_SHORT = "upstream ended the reply before it was complete"
UNREADABLE = "upstream's reply cannot be read"


class Stage(ABC):
    @abstractmethod
    def event(self, event: Json, frame: Frame = None) -> None: ...

    @abstractmethod
    def other_frame(self, frame: bytes) -> None:
        """A comment, `[DONE]`, or something that could not be understood."""

    @abstractmethod
    def close(self) -> None:
        """Upstream has nothing more to say. If that is too early, the client must hear of it."""

    @abstractmethod
    def fail(self, message: str) -> None:
        """End the reply with an error in the client's format, unless it has ended."""


class Fold(ABC):
    """Gathers a format's events into the whole reply that they stand for. It changes none."""

    @staticmethod
    @abstractmethod
    def unfold(reply: Json) -> Iterator[Json]:
        """The events from which a fold would give this reply back."""

    @abstractmethod
    def add(self, event: Json) -> None: ...

    @abstractmethod
    def reply(self) -> Json: ...

    @abstractmethod
    def turn(self) -> list[Json]:
        """The reply as entries of the next request's history."""


class Transcript(Stage):
    """Keeps the reply as upstream wrote it, before any later stage has changed it."""

    def __init__(self, fold: Fold, following: Stage) -> None:
        self._fold = fold
        self._following = following

    def event(self, event: Json, frame: Frame = None) -> None:
        self._fold.add(event)
        self._following.event(event, frame)

    def other_frame(self, frame: bytes) -> None:
        self._following.other_frame(frame)

    def close(self) -> None:
        self._following.close()

    def fail(self, message: str) -> None:
        self._following.fail(message)
