"""Which of upstream's answers may be the result of what we changed in the request."""

from seekproxy.relay.transport import Unreachable
from seekproxy.upstream.http import Reply
from seekproxy.wire.errors import http_error_message

# Gateways answer an unknown tool, path or model with any of these. A lack of credit, a rate limit
# and an outage would meet the plain request as well, and asking again would make them worse.
_REFUSALS = (400, 401, 403, 404, 405, 413, 422, 500, 501)
MAX_ERROR_BODY = 2**20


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
    # A gateway may answer any unknown path with its home page.
    return "a web page, with status 200" if is_web_page(await reply.peek()) else None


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
