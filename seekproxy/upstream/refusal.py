"""Which of upstream's answers may be the result of what we changed in the request."""

import asyncio
import re
from contextlib import suppress

from seekproxy.relay.transport import Unreachable
from seekproxy.upstream.http import Reply
from seekproxy.wire import sse
from seekproxy.wire.actions import read_object
from seekproxy.wire.errors import error_message, http_error_message

# Gateways answer an unknown tool, path or model with any of these. A lack of credit, a rate limit
# and an outage would meet the plain request as well, and asking again would make them worse.
_REFUSALS = (400, 401, 403, 404, 405, 413, 422, 500, 501)
MAX_ERROR_BODY = 2**20
_ONLY_KEEP_ALIVES = re.compile(rb"(?:\s|:.*+)*+")
_PATIENCE_SECONDS = 1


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
    return "a web page, with status 200" if is_web_page(opening) else _error_in(opening)


async def _opening(reply: Reply) -> bytes:
    """Keep-alives are held back for a moment, since an error may follow them at once."""
    opening = await reply.peek()
    if opening and _ONLY_KEEP_ALIVES.fullmatch(opening):
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while (more := await reply.peek()) != opening:
                    if not _ONLY_KEEP_ALIVES.fullmatch(opening := more):
                        break
    return opening


def _error_in(opening: bytes) -> str | None:
    """Some gateways send a 200 first, and put the real status into an error's `code`."""
    if b'"error"' not in opening[:MAX_ERROR_BODY]:
        return None
    frames = sse.Framer().feed(opening + b"\n\n")
    first = next(filter(None, map(sse.data, frames)), opening)
    event = read_object(first.decode(errors="replace")) or {}
    if not (event.get("error") or event.get("type") == "error"):
        return None
    error = event.get("error")
    code = error.get("code") if isinstance(error, dict) else None
    is_status = str(code).isdigit() and 400 <= int(str(code)) < 600
    return None if is_status and int(str(code)) not in _REFUSALS else error_message(event)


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
