"""A Chat request, written as a Responses request.

The same input always gives the same output, so that the provider's prompt cache keeps hitting.
"""

from collections.abc import Iterator

from seekproxy.wire.chat.request import STEPS, ChatRequest, text_of
from seekproxy.wire.codec import Json, get, is_string
from seekproxy.wire.request import is_set
from seekproxy.wire.responses.history import reasoning_item

_SAME_IN_BOTH = (
    *("model", "stream", "temperature", "top_p", "frequency_penalty", "presence_penalty"),
    *("parallel_tool_calls", "user", "metadata", "store", "service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention"),
)
_TRANSLATED = (
    *("messages", "tools", "max_tokens", "max_completion_tokens", "thinking", "reasoning_effort"),
    "stream_options",
    # A request comes this far only if these have their default values.
    *("tool_choice", "response_format", "n"),
)
_DEFAULTS = {"logprobs": False, "top_logprobs": 0}
_EFFORTS = {"minimal": "low", "medium": "high", "xhigh": "high"}


class Uncarried(Exception):
    """The Responses API has no way to say this."""


def to_responses(request: ChatRequest) -> Json:
    chat = request.body
    for key, value in chat.items():
        if key not in _SAME_IN_BOTH + _TRANSLATED and is_set(value, _DEFAULTS.get(key)):
            raise Uncarried(key)
    body = {key: chat[key] for key in _SAME_IN_BOTH if chat.get(key) is not None}
    # Unlike Chat, the Responses API may keep a conversation unless it is told not to.
    body.setdefault("store", False)
    body["input"] = [item for message in request.history for item in _items(message)]
    body["tools"] = [_tool(tool) for tool in request.tools]
    if limit := chat.get("max_completion_tokens") or chat.get("max_tokens"):
        body["max_output_tokens"] = limit
    if effort := _effort(request):
        body["reasoning"] = {"effort": effort}
    return body


def _effort(request: ChatRequest) -> str | None:
    if request.thinking_off:
        return "none"
    effort: str = request.body.get("reasoning_effort") or "none"
    if effort == "none":
        return "high" if get(request.body.get("thinking"), "type") else None
    return _EFFORTS.get(effort, effort)


def _tool(tool: Json) -> Json:
    kind = get(tool, "type")
    if kind == "web_search":
        return tool
    if kind != "function":
        raise Uncarried(f"a tool of type {kind}")
    # Functions are strict by default on Responses, and lax on Chat.
    return {"type": "function", "strict": False, **get(tool, "function")}


def _items(message: Json) -> Iterator[Json]:
    role = get(message, "role")
    if role != "tool":
        for key in ("name", "audio", "function_call", "refusal"):
            if key in message and get(message, key):
                raise Uncarried(f"a message's {key}")
    match role:
        case "assistant":
            yield from _reply_items(message)
        case "tool":
            output = _content(message, as_text=True)
            call_id = message["tool_call_id"]
            yield {"type": "function_call_output", "call_id": call_id, "output": output}
        case "user":
            yield {"role": "user", "content": _content(message)}
        case "system" | "developer":
            # Pro would read a `developer` item as the user's words.
            yield {"role": "system", "content": _content(message)}
        case _:
            raise Uncarried(f"a message of role {role}")


def _reply_items(message: Json) -> Iterator[Json]:
    """Upstream demands this order: reasoning, text, all calls. The outputs follow."""
    for step in get(message, STEPS) or ():
        if thinking := get(step, "reasoning_content"):
            yield reasoning_item(thinking)
        yield from (get(call, "item") for call in get(step, "calls") or () if "item" in call)
    calls = get(message, "tool_calls") or ()
    thinking = get(message, "reasoning_content")
    if thinking or (thinking is not None and calls):
        yield reasoning_item(thinking)
    if get(message, "content"):
        yield {"role": "assistant", "content": _content(message, as_text=True)}
    for call in calls:
        if not (function := get(call, "function")):
            raise Uncarried(f"a tool call of type {get(call, 'type')}")
        name, arguments = function["name"], function.get("arguments", "")
        yield {"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments}


def _content(message: Json, *, as_text: bool = False) -> object:
    if is_string(message.get("content")):
        return message["content"]
    content = get(message, "content")
    if not isinstance(content, list):
        return text_of(content)
    parts = [_part(part) for part in content]
    if as_text and all(part["type"] == "input_text" for part in parts):
        return text_of(parts)
    return parts


def _part(part: Json) -> Json:
    match get(part, "type"):
        case "text":
            return {"type": "input_text", "text": part["text"]}
        case "image_url":
            image = get(part, "image_url")
            image = image if isinstance(image, dict) else {"url": image}
            detail = get(image, "detail") or "auto"
            return {"type": "input_image", "image_url": image["url"], "detail": detail}
        case kind:
            raise Uncarried(f"a content part of type {kind}")
