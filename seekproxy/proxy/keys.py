"""Keys are taken out of a flow as it arrives, and appear again only in the bytes sent upstream.

mitmweb, `-w`, HAR files, exports and `flow_detail` all read the flow, at any moment of its life,
so none of them can come by a key in a header, in the URL or in a prompt.
"""

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.addonmanager import Loader

from markers.redaction import REDACTED, scrub
from seekproxy.proxy import log
from seekproxy.proxy.settings import Settings
from seekproxy.relay.accounts import stored_keys
from seekproxy.wire.compression import Undecodable, decompress
from seekproxy.wire.limits import MAX_REQUEST

_SECRET_NAME = re.compile(rb"authorization|cookie|api[-_]?key|[-_]token$|secret", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(rb"(?<=[?&])([\w-]*(?:key|token|secret)=)([^&]+)", re.IGNORECASE)
_SCHEME = re.compile(rb"(?:bearer|basic) +", re.IGNORECASE)
_KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key")
_PLACEHOLDER = REDACTED.encode()

_Field = tuple[bytes, bytes]


@dataclass
class _Hidden:
    """What was taken out of one flow. It is kept apart, since editing a flow rebuilds its parts."""

    headers: dict[_Field, bytes] = field(default_factory=dict)
    parameters: dict[_Field, bytes] = field(default_factory=dict)
    bodies: dict[bytes, tuple[bytes, str]] = field(default_factory=dict)
    """From a body as it is shown to what it was, and its encoding then."""


class SealedHeaders(http.Headers):
    """Shows placeholders. Only `bytes()`, which is how HTTP/1 writes a head, has the values."""

    def __init__(self, fields: Iterable[_Field] = (), hidden: dict[_Field, bytes] | None = None):
        self._hidden = {} if hidden is None else hidden
        self.fields = tuple(self._seal(*field) for field in fields)

    def __bytes__(self) -> bytes:
        return b"".join([b"%b: %b\r\n" % field for field in real_fields(self)])

    def _seal(self, name: bytes, value: bytes) -> _Field:
        return name, _hide(self._hidden, name, value) if _SECRET_NAME.search(name) else value


def _hide(hidden: dict[_Field, bytes], name: bytes, value: bytes) -> bytes:
    """The placeholder. Each value gets its own, so that an edit can be reverted."""
    if (name, value) in hidden:
        return value
    shown = value.removesuffix(_bare(value)) + _PLACEHOLDER
    while hidden.setdefault((name, shown), value) != value:
        shown += b"'"
    return shown


def real_fields(headers: http.Headers) -> list[_Field]:
    hidden = headers._hidden if isinstance(headers, SealedHeaders) else {}
    return [(field[0], hidden.get(field, field[1])) for field in headers.fields]


def _bare(value: bytes) -> bytes:
    scheme = _SCHEME.match(value)
    return value[scheme.end() :] if scheme else value


def is_watched() -> bool:
    """Whether anything shows or saves bodies. Only then are they copied and searched for keys."""
    options = ctx.options
    return bool(
        ctx.master.addons.get("view") is not None
        or options.save_stream_file
        or options.hardump
        or getattr(options, "flow_detail", 0) >= 3
    )


def scrubbed_body(message: http.Message, keys: list[str]) -> bytes | None:
    """Without its encoding. None where it holds no key."""
    encoding = message.headers.get("content-encoding", "")
    try:
        content = decompress(message.raw_content or b"", encoding, MAX_REQUEST)
    except Undecodable:
        return None
    return clean if (clean := scrub(content, keys)) != content else None


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._hidden: WeakKeyDictionary[http.HTTPFlow, _Hidden] = WeakKeyDictionary()

    def load(self, loader: Loader) -> None:
        loader.add_option(
            "seekproxy_keep_keys",
            bool,
            False,
            "Leave keys in the flows that mitmweb shows, -w saves and flow_detail prints.",
        )

    def seal(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        if ctx.options.seekproxy_keep_keys or not request.http_version.startswith("HTTP/1"):
            return
        hidden = self._hidden[flow] = self._hidden.get(flow) or self._inherited(flow)
        request.headers = SealedHeaders(request.headers.fields, hidden.headers)
        request.data.path = _SECRET_PARAMETER.sub(
            lambda found: found[1] + _hide(hidden.parameters, found[1], found[2]), request.data.path
        )
        raw = request.raw_content
        if raw and is_watched() and (clean := scrubbed_body(request, self.known_in(flow))):
            hidden.bodies[clean] = raw, request.headers.pop("content-encoding", "")
            request.content = clean

    requestheaders = request = http_connect_error = seal

    def done(self) -> None:
        # `-w` now saves the flows that are still waiting for their reply.
        for flow in [flow for flow in self._hidden if flow.live]:
            self.seal(flow)

    def is_in_prompt(self, flow: http.HTTPFlow) -> bool:
        return bool(self._hidden.get(flow, _Hidden()).bodies)

    def unseal(self, flow: http.HTTPFlow) -> None:
        """Make the request fit to be sent. The caller seals it again as soon as it has left."""
        request = flow.request
        if not (hidden := self._hidden.get(flow)):
            return
        # An edit in mitmweb leaves plain headers, which would send the placeholders.
        request.headers = SealedHeaders(request.headers.fields, hidden.headers)
        if flow.is_replay and any(_PLACEHOLDER in v for _, v in real_fields(request.headers)):
            log.warning("a replayed flow no longer has its key: type it in the place of [redacted]")
        request.data.path = _SECRET_PARAMETER.sub(
            lambda found: found[1] + hidden.parameters.get((found[1], found[2]), found[2]),
            request.data.path,
        )
        if hidden.bodies and (original := hidden.bodies.get(request.raw_content or b"")):
            request.content, encoding = original
            if encoding:
                request.headers["Content-Encoding"] = encoding

    def _inherited(self, flow: http.HTTPFlow) -> _Hidden:
        """A duplicate is a new flow with the placeholders of its original."""
        for other, hidden in self._hidden.items() if flow.is_replay else ():
            same_client = other.client_conn.id == flow.client_conn.id
            if same_client and other.timestamp_created == flow.timestamp_created:
                return deepcopy(hidden)
        return _Hidden()

    def known_in(self, flow: http.HTTPFlow) -> list[str]:
        """The client's keys and the engines', any of which a prompt or an answer may repeat."""
        relay = self._settings.table().relay
        return [*self.of(flow), *(stored_keys(relay) if relay else ())]

    def of(self, flow: http.HTTPFlow) -> list[str]:
        """The client's keys, Authorization first."""
        request, hidden = flow.request, self._hidden.get(flow, _Hidden())
        values = {name.lower(): value for name, value in real_fields(request.headers)}
        keys = [_bare(values.get(name, b"")) for name in _KEY_HEADERS]
        # A gateway may take its key in a header of its own. Cookies change too often to be keys.
        keys += (_bare(v) for n, v in values.items() if _SECRET_NAME.search(n) and n != b"cookie")
        keys += hidden.parameters.values()
        keys += (key for _, key in _SECRET_PARAMETER.findall(request.data.path))
        unique = dict.fromkeys(key for key in keys if key and not key.startswith(_PLACEHOLDER))
        return [key.decode("latin-1") for key in unique]
