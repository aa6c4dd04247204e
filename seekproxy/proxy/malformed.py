"""mitmproxy quotes the bytes that it cannot parse, and a key with a line break in it is such."""

import logging
import re

from mitmproxy import http

from markers.redaction import REDACTED

_QUOTED_BYTES = re.compile(r"""(?<![\w'"])b(['"]).*\1|(?<=not enough data: )'\w+'""")
_HEADER_NAME = re.compile(rb"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


def _unquoted(message: str) -> str:
    return _QUOTED_BYTES.sub(REDACTED, message)


def _clean_record(record: logging.LogRecord) -> bool:
    if record.name.startswith("mitmproxy"):
        record.msg, record.args = _unquoted(record.getMessage()), ()
    return True


class Malformed:
    def __init__(self) -> None:
        for handler in logging.getLogger().handlers:
            handler.addFilter(_clean_record)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        # mitmproxy shows a request that it has refused, with the stray line as a header.
        if flow.error:
            flow.error.msg = _unquoted(flow.error.msg)
            headers = flow.request.headers
            headers.fields = tuple(f for f in headers.fields if _HEADER_NAME.fullmatch(f[0]))

    def error(self, flow: http.HTTPFlow) -> None:
        # A hang-up after the reply's ending has been cleared of its error by now.
        if flow.error:
            flow.error.msg = _unquoted(flow.error.msg)
