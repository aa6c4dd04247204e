"""A Chat request, written as a Messages request."""

import re
from collections.abc import Iterator

from seekproxy.wire.bridge import request as chat
from seekproxy.wire.chat.request import ChatRequest
from seekproxy.wire.codec import Json, Lazy, embedded_object, get, has_words, unopened

PENALTIES = ("frequency_penalty", "presence_penalty")
"""Messages has none. DeepSeek ignores them beside its other search too, so they are dropped."""

_SAME_IN_BOTH = ("temperature", "top_p", "top_k")
_WITHOUT_EFFECT_ON_THE_REPLY = (
    *("user", "metadata", "safety_identifier", "service_tier"),
    *("prompt_cache_key", "prompt_cache_retention"),
)
_NO_ARGUMENTS = {"type": "object", "properties": {}}
_DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,")


def to_messages(request: ChatRequest, default_limit: int | None) -> Json:
    body = chat.settings(request, _SAME_IN_BOTH, (*PENALTIES, *_WITHOUT_EFFECT_ON_THE_REPLY))
    if limit := chat.token_limit(request) or default_limit:
        body["max_tokens"] = limit
    if user := request.body.get("user"):
        body["metadata"] = {"user_id": user}
    if (effort := chat.effort(request)) == "none":
        body["thinking"] = {"type": "disabled"}
    elif effort:
        body.update(thinking={"type": "adaptive"}, output_config={"effort": effort})
    system, messages = _conversation(request.history)
    if system:
        body["system"] = system
    body["messages"] = messages
    body["tools"] = [_tool(function) for function in chat.functions(request)]
    return body


def _tool(function: Lazy) -> Json:
    tool = {"name": get(function, "name")}
    if has_words(function, "description"):
        tool["description"] = unopened(function, "description")
    return {**tool, "input_schema": get(function, "parameters") or _NO_ARGUMENTS}


def _conversation(history: list[Lazy]) -> tuple[list[Json], list[Json]]:
    system: list[Json] = []
    messages: list[Json] = []
    previous_role = None
    for message in history:
        role = chat.role_of(message)
        if role == "tool":
            result = {"type": "tool_result", "tool_use_id": unopened(message, "tool_call_id")}
            has_parts = chat.parts_of(message) is not None
            result["content"] = (
                list(_blocks(message)) if has_parts else unopened(message, "content")
            )
            # All results of one step stand in one message.
            if previous_role == "tool":
                messages[-1]["content"].append(result)
            else:
                messages.append({"role": "user", "content": [result]})
        elif role == "system" and not messages:
            system += _blocks(message)
        elif blocks := list(_reply_blocks(message) if role == "assistant" else _blocks(message)):
            messages.append({"role": role, "content": blocks})
        elif role == "user":
            raise chat.Uncarried("an empty message")
        previous_role = role
    return system, messages


def _reply_blocks(message: Lazy) -> Iterator[Json]:
    if thinking := chat.thinking_of(message):
        yield {"type": "thinking", "thinking": thinking, "signature": ""}
    yield from _blocks(message)
    for call_id, function in chat.calls_of(message):
        try:
            arguments = embedded_object(get(function, "arguments") or "{}")
        except ValueError:
            raise chat.Uncarried("a tool call whose arguments are no JSON object") from None
        name = unopened(function, "name")
        yield {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def _blocks(message: Lazy) -> Iterator[Json]:
    """Empty texts are refused, so they are left out."""
    if has_words(message, "content"):
        yield {"type": "text", "text": unopened(message, "content")}
        return
    for part in chat.parts_of(message) or ():
        if image := chat.image_of(part):
            yield {"type": "image", "source": _source(get(image, "url"))}
        elif has_words(part, "text"):
            yield {"type": "text", "text": unopened(part, "text")}


def _source(url: str) -> Json:
    if not (inline := _DATA_URL.match(url)):
        return {"type": "url", "url": url}
    return {"type": "base64", "media_type": inline[1], "data": url[inline.end() :]}
