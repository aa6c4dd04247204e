"""The hooks that give a channel's requests web search."""

import gc

from mitmproxy import ctx, http
from mitmproxy.utils import human

from channels.builtin import ENDPOINTS
from channels.table import Endpoint, Table
from markers.lines import one_line
from seekproxy.proxy import answers, log
from seekproxy.proxy.chain import Chain
from seekproxy.proxy.exchange import Exchange, Shared
from seekproxy.proxy.keys import api_keys
from seekproxy.proxy.relaying import Relaying
from seekproxy.proxy.report import HEADER, Report
from seekproxy.proxy.settings import Settings
from seekproxy.proxy.tally import Tally
from seekproxy.wire.codec import skim
from seekproxy.wire.compression import decompress
from seekproxy.wire.limits import MAX_REQUEST, TooLarge, Unreadable


class Search:
    name = "seekproxy"

    def __init__(self, settings: Settings, chain: Chain, tally: Tally) -> None:
        self.tally = tally
        self._settings = settings
        self._shared = Shared(Relaying(chain))
        self._live: dict[str, Exchange | Report] = {}
        """A request that we could not plan for has only its report."""

    def running(self) -> None:
        if any(channel.search == "relay" for channel in self._settings.table().channels):
            self._shared.relaying.start()
        # A long history makes enough objects to set off a full collection, which would walk
        # everything that mitmproxy has imported, and cost more than the request itself.
        gc.freeze()

    def done(self) -> None:
        self._shared.relaying.stop()

    def request(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        if flow.response or not flow.live:
            return
        table = self._settings.table()
        endpoint = table.endpoint(request.scheme, request.host, request.port, request.path)
        if not endpoint:
            path = request.path.partition("?")[0]
            if request.method == "POST" and path.rstrip("/").endswith(tuple(ENDPOINTS.values())):
                self._note_no_channel(flow, one_line(f"{request.scheme}://{request.host}{path}"))
            return
        if request.method == "POST":
            self._on_api_call(flow, table, endpoint)
        elif (
            endpoint.format == "responses"
            and request.headers.get("upgrade", "").lower() == "websocket"
        ):
            # On this status, Codex falls back to HTTP at once.
            flow.response = answers.error(426, "search needs HTTP; this path has no WebSocket")
            flow.comment = "seekproxy: WebSocket declined, so that the client uses HTTP"

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        # Otherwise mitmproxy holds a reply back until it is complete.
        flow.response.stream = flow.response.stream or True
        match self._live.get(flow.id):
            case Exchange() as exchange:
                exchange.on_headers(flow.response)
            case Report() as report:
                report.stamp(flow.response)

    def response(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        if isinstance(exchange := self._live.pop(flow.id, None), Exchange):
            exchange.on_end(flow.response)

    def error(self, flow: http.HTTPFlow) -> None:
        assert flow.error
        if isinstance(exchange := self._live.pop(flow.id, None), Exchange):
            exchange.on_break(flow.error.msg)

    def _on_api_call(self, flow: http.HTTPFlow, table: Table, endpoint: Endpoint) -> None:
        request = flow.request
        source = endpoint.channels[0].source
        opted_out = request.headers.get(HEADER, "").strip().lower() == "off"
        report = Report(flow, f"{source} {endpoint.format}", self.tally, api_keys(request))
        try:
            content = _content(request)
            body = skim(content)
            route = endpoint.route(body["model"])
            if not route:
                self._note_no_channel(flow, report.clean(f"the model {body['model']}"))
                return
            report.subject = f"{route.channel.source} {report.clean(route.model)} {route.format}"
            request.headers.pop(HEADER, None)
            exchange = Exchange(flow, route, report, self._shared)
            exchange.send(body, content, table.relay, opted_out=opted_out)
            self._live[flow.id] = exchange
        except Exception as fault:
            # Whether the request is odd or we are wrong, upstream gets it as it came.
            report.unreadable(fault)
            self._live[flow.id] = report

    def _note_no_channel(self, flow: http.HTTPFlow, what: str) -> None:
        reason = f"{what} is on no channel"
        self.tally.skipped(reason)
        flow.comment = f"seekproxy: passed on; {reason}"
        log.info(f"{flow.request.host}: passed on; {reason}")


def _content(request: http.Request) -> bytes:
    if request.stream:
        limit = human.pretty_size(human.parse_size(ctx.options.stream_large_bodies) or 0)
        raise Unreadable(f"it is larger than stream_large_bodies ({limit}), so it had already left")
    encoding = request.headers.get("content-encoding", "")
    content = decompress(request.raw_content or b"", encoding, MAX_REQUEST)
    if len(content) > MAX_REQUEST:
        raise TooLarge("the request", MAX_REQUEST)
    return content
