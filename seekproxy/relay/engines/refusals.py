"""Why an engine did not answer a call, and what follows from that."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from seekproxy.relay.transport import HttpReply
from seekproxy.wire.codec import MALFORMED, loads
from seekproxy.wire.errors import http_error_message

_LONGEST_WAIT = 24 * 3600


@dataclass(frozen=True)
class Cause:
    code: str = "unavailable"
    """What the marker shows if no other engine answers."""
    cooldown: float = 0
    """In seconds. Zero where the fault lies with this one query or page."""
    retry: bool = False
    """Whether the same request may well pass a moment later."""
    lasting: bool = False
    """Whether it holds until the user does something."""
    hint: str = ""
    """What the user can do."""


BAD_ARGUMENTS = Cause("invalid_arguments")
NO_PAGE = Cause("url_not_accessible")
FORBIDDEN_PAGE = Cause("url_not_allowed")
SLOW_PAGE = Cause()
BROKEN = Cause(cooldown=30)
OUTAGE = Cause(cooldown=30, retry=True)
LIMIT = Cause(cooldown=60, retry=True)
ACCOUNT = Cause(cooldown=300, lasting=True)

_USUAL_CAUSES = {
    400: BAD_ARGUMENTS,
    401: ACCOUNT,
    402: ACCOUNT,
    408: OUTAGE,
    413: BAD_ARGUMENTS,
    422: BAD_ARGUMENTS,
    429: LIMIT,
}


@dataclass
class Refusal(Exception):
    cause: Cause
    summary: str
    """Our own words, which follow the engine's name."""
    quote: str = ""
    """The engine's words. They can hold a key or a query."""
    wait: float | None = None
    """For how many seconds the engine must be left alone."""


def of_status(reply: HttpReply, causes: Mapping[int, Cause], *, keyless: bool) -> Refusal:
    status = reply.status
    cause = causes.get(status) or _USUAL_CAUSES.get(status, OUTAGE if status >= 500 else BROKEN)
    wait = _asked_wait(reply) if cause.cooldown else None
    if wait is None and keyless and cause is LIMIT:
        # Those who serve us for nothing are not pressed.
        wait = cause.cooldown
    return Refusal(cause, f"answered {status}", quote(reply), wait)


def quote(reply: HttpReply) -> str:
    """The start of an error page in HTML would tell the user nothing."""
    body = reply.body.strip()
    return http_error_message(body) if body and not body.startswith(b"<") else ""


def _asked_wait(reply: HttpReply) -> float | None:
    with suppress(*MALFORMED, OverflowError):
        asked = reply.headers.get("retry-after")
        seconds = float(asked or loads(reply.body)["error"]["retry_after_seconds"])
        if seconds >= 0:
            return min(seconds, _LONGEST_WAIT)
    return None
