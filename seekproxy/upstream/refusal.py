"""Which of upstream's answers may be the result of what we changed in the request."""

import asyncio
import re
from contextlib import suppress

from seekproxy.relay.transport import Unreachable
from seekproxy.upstream.http import Reply
from seekproxy.wire import signs, sse
from seekproxy.wire.actions import read_object
from seekproxy.wire.codec import Json
from seekproxy.wire.errors import error_message, http_error_message

# Gateways answer an unknown tool, path or model with any of these. A lack of credit, a rate limit
# and an outage would meet the plain request as well, and asking again would make them worse.
_REFUSALS = (400, 401, 403, 404, 405, 413, 422, 500, 501)
MAX_ERROR_BODY = 2**20
_ONLY_KEEP_ALIVES = re.compile(rb"(?:\s|:.*+)*+")
_PATIENCE_SECONDS = 1
_LIMIT_OR_OUTAGE = re.compile(r"\b(rate_limit|overloaded|insufficient_(quota|balance|system))")
_OPENS_A_STREAM = re.compile(rb"\s*+(?:(?:data|event|id|retry)?:|\Z)")
_MEMBER_OF_A_REPLY = re.compile(rb'"(?:choices|output|content)"')
_LONGEST_NON_REPLY = 2**16


def is_web_page(opening: bytes) -> bool:
    return opening.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


async def refusal_in(reply: Reply) -> str | None:
    """Upstream's reason. Where there is none, the reply is still unread."""
    if reply.status in _REFUSALS or 300 <= reply.status < 400:
        return await error_words(reply)
    if reply.status != 200:
        return None
    if not reply.decode():
        return "a reply in an unknown encoding"
    opening = await _opening(reply)
    if not opening:
        return "an empty reply, with status 200"
    # A gateway may answer any unknown path with its home page.
    if is_web_page(opening):
        return "a web page, with status 200"
    if error := _first_error(opening):
        return refusal_in_error(error)
    if _may_be_a_reply(opening):
        return None
    return f"no reply, with status 200: {opening.decode(errors='replace')}"


def refusal_in_error(event: Json) -> str | None:
    """Some gateways send a 200 first, and put the real status into an error's `code`."""
    error = event["error"] if isinstance(event.get("error"), dict) else event
    code = str(error.get("code"))
    if code.isdecimal() and 400 <= int(code) < 600:
        return error_message(event) if int(code) in _REFUSALS else None
    return None if _LIMIT_OR_OUTAGE.search(f"{code} {error.get('type')}") else error_message(event)


async def _opening(reply: Reply) -> bytes:
    """Keep-alives are held back for a moment, since an error may follow them at once."""
    opening = await reply.peek()
    if opening and _ONLY_KEEP_ALIVES.fullmatch(opening):
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while (more := await reply.peek()) != opening:
                    if not _ONLY_KEEP_ALIVES.fullmatch(opening := more):
                        break
    while not _may_be_a_reply(opening) and (more := await reply.peek()) != opening:
        opening = more
    return opening


def _may_be_a_reply(opening: bytes) -> bool:
    has_the_look = _OPENS_A_STREAM.match(opening) or _MEMBER_OF_A_REPLY.search(opening)
    return bool(has_the_look) or len(opening) > _LONGEST_NON_REPLY


def _first_error(opening: bytes) -> Json | None:
    if b'"error"' not in opening[:MAX_ERROR_BODY]:
        return None
    frames = sse.Framer().feed(opening + b"\n\n")
    first = next(filter(None, map(sse.data, frames)), opening)
    event = read_object(first.decode(errors="replace")) or {}
    return signs.error_in(event)


async def error_words(reply: Reply) -> str:
    try:
        body = await reply.read_all(MAX_ERROR_BODY) if reply.decode() else b""
    except Unreachable:
        body = b""
    return words_in(reply.status, body)


def words_in(status: int, body: bytes) -> str:
    if is_web_page(body):
        return f"a web page, with status {status}"
    return http_error_message(body) if body.strip() else f"status {status}"
