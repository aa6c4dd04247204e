"""What an event of any format shows of the way in which its reply is going."""

from seekproxy.wire.chat.shapes import WEB_EVENT
from seekproxy.wire.codec import Json
from seekproxy.wire.responses.items import CALLS, plain_name

_ENVELOPES = (
    "response.created",
    "response.queued",
    "response.in_progress",
    "message_start",
    "ping",
)


def is_envelope(event: Json) -> bool:
    """Whether it only opens a reply or keeps it alive, and holds nothing of the model's."""
    match event:
        case {"choices": [{"delta": dict(delta)} as choice]}:
            has_words = any(value for key, value in delta.items() if key != "role")
            return not (has_words or choice.get("finish_reason") or choice.get(WEB_EVENT))
        case {"choices": []}:
            return True
    return event.get("type") in _ENVELOPES


def error_in(event: Json) -> Json | None:
    """The object that tells of a failure, in the form of an HTTP error's body."""
    match event:
        case {"type": "response.failed", "response": dict(response)}:
            return response
    return event if event.get("error") or event.get("type") == "error" else None


def functions_called(event: object) -> list[object]:
    """The names in the calls that it asks the client to run. None where it has no plain name."""
    match event:
        case {"choices": [{"delta": {"tool_calls": [*calls]}}]}:
            return [name for call in calls for name in functions_called(call)]
        case {"function": {"name": name}} if name:
            return [name]
        case {"response": {"output": [*items]}}:
            return [name for item in items for name in functions_called({"item": item})]
        case {"item": {"type": str(kind)} as call} | {"content_block": {"type": str(kind)} as call}:
            return [plain_name(call)] if kind in CALLS or kind == "tool_use" else []
    return []
