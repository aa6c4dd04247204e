"""The Chat objects that we write ourselves."""

from seekproxy.wire.codec import Json

_ENVELOPE = ("id", "object", "created", "model", "system_fingerprint")


def chunk(like: Json, delta: Json, finish_reason: str | None = None) -> Json:
    """A chunk of the same reply as `like`."""
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
    return {**{key: like[key] for key in _ENVELOPE if key in like}, "choices": [choice]}


def web_event(like: Json, kind: str, **details: object) -> Json:
    """DeepSeek's way of reporting a search, which the bridge and the relay speak too."""
    event = chunk(like, {})
    event["choices"][0]["server_tool_event"] = {"type": kind, **details}
    return event


def error(message: str, code: object = None) -> Json:
    return {"error": {"message": message, "type": "server_error", "param": None, "code": code}}
