"""Errors, in whichever envelope a provider or a gateway puts them."""

from seekproxy.wire.codec import Json, loads
from seekproxy.wire.limits import Unreadable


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


def describe_fault(fault: Exception) -> str:
    """Of an unforeseen error, only the kind and the place: its message could quote anything."""
    if isinstance(fault, Unreadable):
        return str(fault)
    if isinstance(fault, RecursionError):
        return "its JSON is nested too deeply"
    where, trace = "", fault.__traceback__
    while trace:
        where = f" in {trace.tb_frame.f_globals['__name__']}, line {trace.tb_lineno}"
        trace = trace.tb_next
    return f"{type(fault).__name__}{where}"
