"""Chat's vocabulary, and the Chat objects that we write ourselves."""

from seekproxy.wire.codec import Json

THINKING_KEYS = ("reasoning_content", "reasoning")
"""DeepSeek's name for the thinking chain, and that of some gateways."""

STEPS = "server_tool_calls"
"""DeepSeek's record of a reply's searches: a list of `{reasoning_content, calls}`."""
WEB_EVENT = "server_tool_event"

_ENVELOPE = ("id", "object", "created", "model", "system_fingerprint")


def chunk(like: Json, delta: Json, finish_reason: str | None = None) -> Json:
    """A chunk of the same reply as `like`."""
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
    return {**{key: like[key] for key in _ENVELOPE if key in like}, "choices": [choice]}


def web_event(like: Json, kind: str, call: Json) -> Json:
    """DeepSeek's way of reporting a search, which the bridges and the relay speak too."""
    event = chunk(like, {})
    event["choices"][0][WEB_EVENT] = {"type": kind, "call": call}
    return event


def error(message: str, kind: str = "server_error", code: object = None) -> Json:
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
