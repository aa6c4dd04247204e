"""A Chat request, written as a Responses request."""

from collections.abc import Iterator

from seekproxy.wire.bridge import request as chat
from seekproxy.wire.chat.request import ChatRequest
from seekproxy.wire.codec import Json, Lazy, get, has_words, members, text_of, unopened
from seekproxy.wire.responses.history import reasoning_item

_SAME_IN_BOTH = (
    *("temperature", "top_p", "frequency_penalty", "presence_penalty"),
    *("parallel_tool_calls", "user", "metadata", "store", "service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention"),
)


def to_responses(request: ChatRequest) -> Json:
    body = chat.settings(request, _SAME_IN_BOTH)
    # Unlike Chat, the Responses API may keep a conversation unless it is told not to.
    body.setdefault("store", False)
    body["input"] = [item for message in request.history for item in _items(message)]
    # Functions are strict by default on Responses, and lax on Chat.
    lax = {"type": "function", "strict": False}
    body["tools"] = [{**lax, **members(function)} for function in chat.functions(request)]
    if limit := chat.token_limit(request):
        body["max_output_tokens"] = limit
    if effort := chat.effort(request):
        body["reasoning"] = {"effort": effort}
    return body


def _items(message: Lazy) -> Iterator[Json]:
    role = chat.role_of(message)
    if role == "tool":
        call_id, output = unopened(message, "tool_call_id"), _content(message, as_text=True)
        yield {"type": "function_call_output", "call_id": call_id, "output": output}
    elif role != "assistant":
        yield {"role": role, "content": _content(message)}
    else:
        # Upstream demands this order: reasoning, text, all calls. The outputs follow.
        if thinking := chat.thinking_of(message):
            yield reasoning_item(thinking)
        if has_words(message, "content") or chat.parts_of(message):
            yield {"role": role, "content": _content(message, as_text=True)}
        for call_id, function in chat.calls_of(message):
            name, arguments = unopened(function, "name"), unopened(function, "arguments") or ""
            yield {
                "type": "function_call",
                "call_id": call_id,
                "name": name,
                "arguments": arguments,
            }


def _content(message: Lazy, *, as_text: bool = False) -> object:
    parts = chat.parts_of(message)
    if parts is None:
        return unopened(message, "content")
    if not parts or (as_text and not any(map(chat.image_of, parts))):
        return text_of(parts)
    return [_part(part) for part in parts]


def _part(part: Lazy) -> Json:
    if not (image := chat.image_of(part)):
        return {"type": "input_text", "text": unopened(part, "text")}
    detail = get(image, "detail") or "auto"
    return {"type": "input_image", "image_url": unopened(image, "url"), "detail": detail}
