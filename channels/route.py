"""How one model may search on one channel, for a client that speaks one format."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from channels.builtin import Quirks
from channels.ways import RELAY, Format, Trust, Way

if TYPE_CHECKING:
    from channels.channel import Channel


@dataclass(frozen=True)
class Route:
    channel: "Channel"
    format: Format
    model: str
    ways: tuple[Way, ...]
    quirks: Quirks
    thinks_by_default: bool
    demands_thinking: bool
    """Whether a replayed tool call is refused without the thinking that came before it."""

    @property
    def fills_in_thinking(self) -> bool:
        """On Messages it would lack a signature, which most hosts may check."""
        is_welcome = self.format != "messages" or self.quirks.takes_any_thinking
        return self.demands_thinking and is_welcome

    def bridged_to(self, way: Way) -> str | None:
        """The name of the way's format, where that is not the client's."""
        return way.format.title() if way.format != self.format else None

    def ladder(self, *, beside_functions: bool, engines_named: bool) -> list[Way]:
        """The ways to try, in order: the reliable ones, the relay, and then the doubtful ones."""
        reliable = [way for way in self.ways if trust(way, beside_functions) == "reliable"]
        doubtful = [way for way in self.ways if trust(way, beside_functions) != "reliable"]
        relay = [RELAY[self.format]] if engines_named and not self.channel.search else []
        return reliable + relay + doubtful


def trust(way: Way, beside_functions: bool) -> Trust:
    return way.trust_beside_functions if beside_functions else way.trust


def reachable(ways: tuple[Way, ...], format: Format) -> tuple[Way, ...]:
    """Only Chat is bridged, and never to a tool that it has itself."""
    own = {way.name for way in ways if way.format == format}
    return tuple(
        way for way in ways if way.format == format or (format == "chat" and way.name not in own)
    )
