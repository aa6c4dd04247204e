"""The words of an error, in whichever envelope a provider or a gateway put them."""

from wire.codec import loads


def error_message(error: object) -> str:
    while isinstance(error, dict):
        error = error.get("error") or error.get("message") or error.get("detail")
    return str(error or "no reason given")


def http_error_message(body: bytes) -> str:
    try:
        return error_message(loads(body))
    except (ValueError, RecursionError):
        return error_message(body.decode(errors="replace"))
