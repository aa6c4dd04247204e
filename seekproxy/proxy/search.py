"""The hooks that hand the requests for a channel's host to the sender."""

import asyncio
import gc
import sys

from mitmproxy import ctx, hooks, http, tls
from mitmproxy.addonmanager import Loader
from mitmproxy.utils import human

from channels.table import Endpoint, Table
from channels.ways import ENDPOINTS
from markers.lines import one_line
from markers.record import Record
from seekproxy.proxy import answers, log, report
from seekproxy.proxy.access import is_trusted
from seekproxy.proxy.defaults import stream_limit
from seekproxy.proxy.detour import MARK, Detour, outgoing
from seekproxy.proxy.history import History
from seekproxy.proxy.keys import Keys
from seekproxy.proxy.network import Outside
from seekproxy.proxy.settings import Settings
from seekproxy.proxy.tally import Tally
from seekproxy.upstream.exchange import Exchange
from seekproxy.upstream.experience import Knowledge
from seekproxy.upstream.intake import HEADER, Intake, Surroundings
from seekproxy.upstream.loopback import Loopback

_SETTLING_SECONDS, _SETTLING_POLLS = 1, 200


class Search:
    """It stands first among our addons, so that the others see the real request and response."""

    name = "seekproxy"

    def __init__(
        self, settings: Settings, keys: Keys, outside: Outside, tally: Tally, history: History
    ) -> None:
        self.tally = tally
        self._settings = settings
        self._keys = keys
        self._outside = outside
        self._history = history
        self._knowledge = Knowledge()
        self._loopback: Loopback | None = None
        self._detours: dict[str, Detour] = {}
        self._last = _AfterAllOthers(self, settings, keys)

    def load(self, loader: Loader) -> None:
        ctx.master.addons.add(self._last)

    def running(self) -> None:
        # A long history makes enough objects to set off a full collection, which would walk
        # everything that mitmproxy has imported, and cost more than the request itself.
        gc.freeze()
        # While a thread plans a large request, other streams wait this long at each system call.
        sys.setswitchinterval(0.0005)

    def done(self) -> None:
        if self._last in ctx.master.addons:
            ctx.master.addons.remove(self._last)
        if self._loopback:
            self._loopback.close()

    async def settled_tally(self) -> Tally:
        """A client can have its whole reply a moment before the exchange ends and is counted."""
        for _ in range(_SETTLING_POLLS):
            if not self._detours:
                break
            await asyncio.sleep(_SETTLING_SECONDS / _SETTLING_POLLS)
        return self.tally

    def take(self, flow: http.HTTPFlow) -> None:
        if flow.metadata.pop(report.METADATA_KEY, None):
            # A replayed flow still tells of its last exchange.
            flow.comment, flow.marked = "", flow.marked.replace(MARK, "")
        request, table = flow.request, self._settings.table()
        endpoint = table.endpoint(request.scheme, request.host, request.port, request.path)
        record = _new_record(request, endpoint)
        if request.headers.get("upgrade", "").lower() == "websocket":
            if endpoint and endpoint.may_search and endpoint.format == "responses":
                # On this status, Codex falls back to HTTP at once.
                flow.response = answers.error(426, "search needs HTTP; this path has no WebSocket")
                flow.comment = "seekproxy: WebSocket declined, so that the client uses HTTP"
        elif table.has_origin(request.scheme, request.host, request.port) and not request.stream:
            self._hand_over(flow, record, table, endpoint if request.method == "POST" else None)
        elif record.on_channel or record.skipped:
            record.skipped = record.skipped or _why_streamed()
            log.info(f"{report.subject(record)}: {report.note(record)}")
            flow.comment = report.comment(record)
            flow.metadata[report.METADATA_KEY] = record.to_builtins()
            self.tally.add(record)

    async def responseheaders(self, flow: http.HTTPFlow) -> None:
        if detour := self._detours.get(flow.id):
            await detour.answer()
        elif flow.response and flow.live:
            # Otherwise mitmproxy holds a reply back until it is complete.
            flow.response.stream = flow.response.stream or True
            kept = flow.metadata.get(report.METADATA_KEY)
            if kept and (record := Record.from_builtins(kept)).on_channel:
                flow.response.headers[HEADER] = report.note(record)

    def response(self, flow: http.HTTPFlow) -> None:
        if detour := self._detours.pop(flow.id, None):
            detour.end()
            if detour.record.used or detour.record.skipped:
                self.tally.add(detour.record)
                self._history.add(detour.record)

    error = response

    def _hand_over(
        self, flow: http.HTTPFlow, record: Record, table: Table, endpoint: Endpoint | None
    ) -> None:
        self._loopback = self._loopback or Loopback()
        client = flow.client_conn
        send = self._outside.sender_for(client)
        around = Surroundings(table, self._knowledge, send, self._keys.of(flow), is_trusted(client))
        detour = Detour(flow, record, self._keys, self._loopback, logs_queries=table.save_searches)
        intake = Intake(outgoing(flow.request), endpoint, around, detour.recorder)
        self._detours[flow.id] = detour
        detour.start(Exchange(intake, send, detour.outlet, detour.recorder, detour.on_send))


class _AfterAllOthers:
    """Other addons, and a person who intercepts in mitmweb, get to edit the real request first."""

    name = "seekproxy_sender"

    def __init__(self, search: Search, settings: Settings, keys: Keys) -> None:
        self._search = search
        self._settings = settings
        self._keys = keys

    def http_connect(self, flow: http.HTTPFlow) -> None:
        # With an answer at hand, mitmproxy does not dial the host, which the sender keeps warm.
        if not flow.response and self._is_ours((flow.request.host, flow.request.port)):
            flow.response = http.Response.make(200)
            flow.response.headers.clear()

    def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        if self._is_ours(data.context.server.address):
            data.establish_server_tls_first = False

    async def request(self, flow: http.HTTPFlow) -> None:
        if flow.intercepted:
            await ctx.master.addons.trigger_event(hooks.UpdateHook([flow]))
            await flow.wait_for_resume()
        if flow.live and not flow.error and not flow.response:
            self._keys.unseal(flow)
            self._search.take(flow)

    def _is_ours(self, address: tuple[str, int] | None) -> bool:
        return bool(address and self._settings.table().has_origin("https", *address[:2]))


def _new_record(request: http.Request, endpoint: Endpoint | None) -> Record:
    """What is no call to a model gets a record that says nothing, and is not reported."""
    if endpoint and endpoint.may_search and request.method == "POST":
        return Record(endpoint.channels[0].source, endpoint.format)
    path = request.path.partition("?")[0]
    record = Record(one_line(request.host), "", on_channel=False)
    if request.method == "POST" and path.rstrip("/").endswith(tuple(ENDPOINTS.values())):
        record.skipped = one_line(f"{request.scheme}://{request.host}{path} is on no channel")
    return record


def _why_streamed() -> str:
    limit = human.pretty_size(stream_limit())
    cause = f"it is larger than stream_large_bodies ({limit}), so it had already left"
    return f"the request could not be read: {cause}"
