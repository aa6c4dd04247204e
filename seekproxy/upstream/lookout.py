"""The refusals that a gateway shows only after its 200, in the course of the reply."""

from channels.ways import Way
from markers.phases import Phases
from seekproxy.upstream.refusal import refusal_in_error
from seekproxy.wire import signs
from seekproxy.wire.codec import Json
from seekproxy.wire.stage import Frame, Stage

_HANDED_BACK = "our search tool came back as a function call"


class Lookout(Stage):
    """The first stage on a way that is in doubt. From a refusal on, it lets nothing through."""

    def __init__(self, way: Way, phases: Phases, following: Stage) -> None:
        self.refusal: str | None = None
        self._our_names = tuple((way.tool or {}).values())
        self._phases = phases
        self._following = following
        self._has_content = self._has_client_call = False

    def event(self, event: Json, frame: Frame = None) -> None:
        # A way that has searched works, and a client that got a call answers it.
        if not (self.refusal or self._phases.searched or self._has_client_call):
            self.refusal = self._refusal_in(event)
        if not self.refusal:
            self._following.event(event, frame)

    def other_frame(self, frame: bytes) -> None:
        if not self.refusal:
            self._following.other_frame(frame)

    def close(self) -> None:
        if not self.refusal:
            self._following.close()

    def fail(self, message: str) -> None:
        if not self.refusal:
            self._following.fail(message)

    def _refusal_in(self, event: Json) -> str | None:
        if not self._has_content:
            if error := signs.error_in(event):
                self._has_content = True
                return refusal_in_error(error)
            self._has_content = not signs.is_envelope(event)
        names = signs.functions_called(event)
        self._has_client_call = bool(names)
        return _HANDED_BACK if any(name in self._our_names for name in names) else None
