"""Offers the view to mitmproxy, whose versions 11 and 12 ask for one in different ways."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from mitmproxy import contentviews, http
from mitmproxy.addonmanager import Loader

from markers.record import Record
from seekproxy.proxy.report import METADATA_KEY
from seekproxy.wire.formats import FORMATS

if TYPE_CHECKING:
    from seekproxy.proxy.view.layout import Line

_ABOVE_ALL_OTHERS, _BELOW_ALL_OTHERS = 10, -10
_NOT_OURS = "seekproxy has no readable record of this flow. Choose another view."


def _record_of(flow: object) -> Record | None:
    """None also for a saved record of another version, which leaves the flow to other views."""
    if isinstance(flow, http.HTTPFlow) and METADATA_KEY in flow.metadata:
        with suppress(msgspec.ValidationError):
            record = Record.from_builtins(flow.metadata[METADATA_KEY])
            return record if record.format in FORMATS else None
    return None


def _priority(flow: object) -> float:
    return _ABOVE_ALL_OTHERS if _record_of(flow) else _BELOW_ALL_OTHERS


def _lines(body: bytes, flow: Any, message: object) -> "list[Line]":
    # Most runs show no flow, and need not wait for these.
    from seekproxy.proxy.view import reply, request

    if not (record := _record_of(flow)):
        return [("text", _NOT_OURS)]
    if isinstance(message, http.Request):
        return list(request.lines(record, body))
    return list(reply.lines(record, body, flow))


class _ViewFor12:
    name = "seekproxy"
    syntax_highlight = "none"

    def render_priority(self, data: bytes, metadata: Any) -> float:
        return _priority(metadata.flow)

    def prettify(self, data: bytes, metadata: Any) -> str:
        return "\n".join(text for _, text in _lines(data, metadata.flow, metadata.http_message))


class _ViewFor11:
    name = "seekproxy"

    def render_priority(self, data: bytes, **metadata: object) -> float:
        return _priority(metadata.get("flow"))

    def __call__(self, data: bytes, **metadata: object) -> "tuple[str, Iterator[list[Line]]]":
        lines = _lines(data, metadata.get("flow"), metadata.get("http_message"))
        # mitmweb gives an empty line no height.
        return self.name, ([(style, text or " ")] for style, text in lines)


class ContentView:
    def __init__(self) -> None:
        self._view: Any = _ViewFor12() if hasattr(contentviews, "registry") else _ViewFor11()

    def load(self, loader: Loader) -> None:
        contentviews.add(self._view)

    def done(self) -> None:
        # When a script is loaded again, 12 replaces a view of the same name, and 11 refuses it.
        if isinstance(self._view, _ViewFor11):
            api: Any = contentviews
            api.remove(self._view)
