"""Errors, in whichever envelope a provider or a gateway puts them."""

from seekproxy.wire.codec import Json, loads

REFUSALS = (400, 422)
"""The statuses with which upstream rejects what a request says."""


def any_format_error(message: str, kind: str = "server_error") -> Json:
    """An error of ours that the SDKs of all three formats can read."""
    return {"type": "error", "error": {"type": kind, "message": message}}


def error_message(error: object) -> str:
    while isinstance(error, dict):
        error = error.get("error") or error.get("message") or error.get("detail")
    return str(error or "no reason given")


def http_error_message(body: bytes) -> str:
    try:
        return error_message(loads(body))
    except (ValueError, RecursionError):
        return error_message(body.decode(errors="replace"))
