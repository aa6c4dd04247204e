"""Keys are taken out of a flow as it arrives, and appear again only in the bytes sent upstream.

mitmweb, `-w`, HAR files, exports and `flow_detail` all read the flow, at any moment of its life,
so none of them can come by a header's key. `inspection.py` removes keys from URLs and bodies.
"""

import re
from collections.abc import Iterable

from mitmproxy import ctx, http
from mitmproxy.addonmanager import Loader

REDACTED = b"[redacted]"

_SECRET_NAME = re.compile(rb"authorization|cookie|api[-_]?key|[-_]token$|secret", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(rb"([?&](?:[\w-]*(?:key|token|secret))=)([^&]+)", re.IGNORECASE)
_SCHEME = re.compile(rb"(?:bearer|basic) +", re.IGNORECASE)
_KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key")
# Anything shorter is no real key, and replacing it would garble ordinary words.
_SHORTEST_KEY = 8

_Field = tuple[bytes, bytes]


class SealedHeaders(http.Headers):
    """Shows placeholders. Only `bytes()`, which is how HTTP/1 writes a head, has the values."""

    def __init__(self, fields: Iterable[_Field] = ()) -> None:
        self._hidden: dict[_Field, bytes] = {}
        self.fields = tuple(self._seal(*field) for field in fields)

    def __bytes__(self) -> bytes:
        return b"".join([b"%b: %b\r\n" % field for field in real_fields(self)])

    def _seal(self, name: bytes, value: bytes) -> _Field:
        if _SECRET_NAME.search(name):
            shown = value.removesuffix(_bare(value)) + REDACTED
        elif name == b"Location":
            shown = without_keys(value)
        else:
            return name, value
        while (name, shown) in self._hidden:
            shown += b"'"
        self._hidden[name, shown] = value
        return name, shown


def real_fields(headers: http.Headers) -> list[_Field]:
    hidden = headers._hidden if isinstance(headers, SealedHeaders) else {}
    return [(field[0], hidden.get(field, field[1])) for field in headers.fields]


def _bare(value: bytes) -> bytes:
    scheme = _SCHEME.match(value)
    return value[scheme.end() :] if scheme else value


def without_keys(url: bytes) -> bytes:
    return _SECRET_PARAMETER.sub(rb"\1" + REDACTED, url)


def api_keys(request: http.Request) -> list[str]:
    """The client's keys, Authorization first."""
    values = {name.lower(): value for name, value in real_fields(request.headers)}
    keys = [_bare(values.get(name, b"")) for name in _KEY_HEADERS]
    keys += (key for _, key in _SECRET_PARAMETER.findall(request.data.path))
    return [key.decode("latin-1") for key in keys if key]


def scrub(text: bytes, keys: Iterable[str]) -> bytes:
    """Error messages quote keys, and so do prompts once an agent has run `env`."""
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key.encode(errors="replace"), REDACTED)
    return text


class Keys:
    def load(self, loader: Loader) -> None:
        loader.add_option(
            "seekproxy_keep_keys",
            bool,
            False,
            "Leave keys in the flows that mitmweb shows, -w saves and flow_detail prints.",
        )

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        if not ctx.options.seekproxy_keep_keys and request.http_version.startswith("HTTP/1"):
            request.headers = SealedHeaders(real_fields(request.headers))

    def request(self, flow: http.HTTPFlow) -> None:
        # mitmproxy adds an upstream proxy's password after our turn in `requestheaders`.
        if ctx.options.upstream_auth:
            self.requestheaders(flow)

    http_connect_error = requestheaders
