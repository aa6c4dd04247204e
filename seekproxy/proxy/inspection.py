"""A finished flow as mitmweb and saved files get it: with its streamed body, without keys."""

from collections.abc import Iterable
from contextlib import suppress

from mitmproxy import ctx, http

from markers.redaction import scrub
from seekproxy.proxy.keys import Keys, is_watched, scrubbed_body
from seekproxy.proxy.report import METADATA_KEY
from seekproxy.wire import sse
from seekproxy.wire.codec import MALFORMED, dumps
from seekproxy.wire.formats import FORMATS

MAX_KEPT = 16 * 2**20
WAS_CUT = "seekproxy_was_cut"
"""The key in a flow's metadata that says whether its reply was longer than what it holds."""


class Inspection:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._bodies: dict[str, bytearray] = {}

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        # The request has left, so whatever had to be unsealed for that can go again.
        self._keys.seal(flow)
        if not (flow.response and flow.response.stream and is_watched()):
            return
        modifier = flow.response.stream
        body = self._bodies[flow.id] = bytearray()

        def copying(chunk: bytes) -> Iterable[bytes]:
            out = modifier(chunk) if callable(modifier) else chunk
            pieces = list(filter(None, [out] if isinstance(out, bytes) else out))
            for piece in pieces:
                body.extend(piece[: MAX_KEPT - len(body)])
            return pieces

        flow.response.stream = copying

    def response(self, flow: http.HTTPFlow) -> None:
        response, body = flow.response, self._bodies.pop(flow.id, None)
        if flow.error:
            self._keys.seal(flow)
        # A response that is not streamed is an addon's own, and has yet to be sent.
        if not response or body is None or response.raw_content is not None:
            return
        response.raw_content, response.stream = bytes(body), True
        flow.metadata[WAS_CUT] = len(body) == MAX_KEPT
        if ctx.options.seekproxy_keep_keys:
            return
        keys = self._keys.known_in(flow)
        response.headers.fields = tuple((k, scrub(v, keys)) for k, v in response.headers.fields)
        if self._keys.is_in_prompt(flow):
            _fold_if_it_repeats(keys, flow, response)
        if clean := scrubbed_body(response, keys):
            response.headers.pop("content-encoding", None)
            response.raw_content = clean

    error = response


def _fold_if_it_repeats(keys: list[str], flow: http.HTTPFlow, response: http.Response) -> None:
    """A stream spreads a key over many events, so the copy is kept as a whole reply instead."""
    with suppress(*MALFORMED):
        fold = FORMATS[flow.metadata[METADATA_KEY]["format"]].fold()
        for event in sse.events(response.content or b""):
            fold.add(event)
        if scrub(whole := dumps(fold.reply()), keys) != whole:
            response.headers.pop("content-encoding", None)
            response.raw_content = whole
