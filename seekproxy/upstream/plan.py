"""What is sent for one request: `Skip | Native | Bridged | Relayed`.

Making a plan uses up the `Request` that it is given, never the client's bytes, so that the next
way can start from those.
"""

from dataclasses import dataclass, field

from channels.route import Route
from channels.ways import Way
from seekproxy.relay.research import Research
from seekproxy.wire.reply import Presentation
from seekproxy.wire.request import Request


@dataclass
class Skip:
    """The request goes without our search."""

    content: bytes | None
    """With its markers repaired. None for the client's own bytes."""
    show: Presentation | None = None
    """None where the reply is of no interest to us."""


@dataclass
class Offer:
    """The model is offered search."""

    route: Route
    way: Way
    content: bytes
    show: Presentation
    position: str | None
    """Where the reply will stand in its conversation. None if it need not be remembered."""
    restored: list[str] = field(default_factory=list)
    """The keys of the remembered turns that were put back."""
    is_in_doubt: bool = False
    """Whether the way is patchy or unverified, so that even a 200 may hold a refusal."""


class Native(Offer):
    """The provider's own tool, in the client's format."""


class Bridged(Offer):
    """The provider's own tool, in another format than Chat."""


@dataclass(kw_only=True)
class Relayed(Offer):
    """Our functions, which we run between several rounds."""

    request: Request
    research: Research
    max_calls: int
    bare_query: str | None
    """Set where the request asks for a search and nothing else, so that no model is needed."""


Plan = Skip | Native | Bridged | Relayed
