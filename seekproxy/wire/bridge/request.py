"""The Chat side of both bridges: what a request says, whichever format it is then written in.

The same input always gives the same output, so that the provider's prompt cache keeps hitting.
"""

from collections.abc import Collection, Iterator

from seekproxy.wire.chat.request import ChatRequest
from seekproxy.wire.chat.shapes import THINKING_KEYS
from seekproxy.wire.codec import Json, Lazy, get, has_words, is_string, unopened

_TRANSLATED = (
    *("model", "stream", "stream_options", "messages", "tools"),
    *("max_tokens", "max_completion_tokens", "thinking", "reasoning_effort"),
    # A request comes this far only if these leave the model free.
    *("tool_choice", "response_format", "n"),
)
_ONLY_IN_CHAT = ("name", "audio", "function_call", "refusal", "reasoning_details")
_ROLES = ("system", "developer", "user", "assistant", "tool")
_EFFORTS = {"minimal": "low", "medium": "high", "xhigh": "high"}


class Uncarried(Exception):
    """The other format has no way to say this."""


def settings(request: ChatRequest, carried: Collection[str], dropped: Collection[str] = ()) -> Json:
    """The settings that keep their name. Any other that asks for something is uncarried."""
    for key in request.body:
        if key not in (*_TRANSLATED, *carried, *dropped) and request.sets(key):
            raise Uncarried(key)
    kept = ("model", "stream", *carried)
    return {key: request.body[key] for key in kept if request.body.get(key) is not None}


def token_limit(request: ChatRequest) -> int | None:
    return request.body.get("max_completion_tokens") or request.body.get("max_tokens")


def effort(request: ChatRequest) -> str | None:
    """None where the client left it to the model."""
    if not request.thinks:
        return "none"
    if request.effort in (None, "none"):
        return "high" if request.sets("thinking.type") else None
    return _EFFORTS.get(request.effort or "", request.effort)


def functions(request: ChatRequest) -> Iterator[Lazy]:
    for tool in request.tools:
        if (kind := get(tool, "type")) != "function":
            raise Uncarried(f"a tool of type {kind}")
        yield get(tool, "function")


def role_of(message: Lazy) -> str:
    role: str = get(message, "role")
    if role not in _ROLES:
        raise Uncarried(f"a message of role {role}")
    for key in _ONLY_IN_CHAT if role != "tool" else ():
        if key in message and get(message, key):
            raise Uncarried(f"a message's {key}")
    # Pro would read a `developer` message as the user's words.
    return "system" if role == "developer" else role


def thinking_of(message: Lazy) -> object | None:
    return next((unopened(message, key) for key in THINKING_KEYS if has_words(message, key)), None)


def calls_of(message: Lazy) -> Iterator[tuple[object, Lazy]]:
    """The id and the function of each call."""
    for call in get(message, "tool_calls") or ():
        if not (function := get(call, "function")):
            raise Uncarried(f"a tool call of type {get(call, 'type')}")
        yield unopened(call, "id"), function


def parts_of(message: Lazy) -> list[Lazy] | None:
    """None for a content that is one string, which goes on unread."""
    if is_string(message, "content"):
        return None
    parts: list[Lazy] = get(message, "content") or []
    for part in parts:
        if (kind := get(part, "type")) not in ("text", "image_url"):
            raise Uncarried(f"a content part of type {kind}")
    return parts


def image_of(part: Lazy) -> Lazy | None:
    image = get(part, "image_url")
    return {"url": image} if isinstance(image, str) else image
