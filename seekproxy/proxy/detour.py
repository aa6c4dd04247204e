"""One flow, from its handover to the sender until its reply has ended."""

from mitmproxy import connection, ctx, hooks, http

from channels.urls import BaseUrl
from markers.lines import without_details
from markers.record import Record
from markers.recorder import Recorder
from markers.redaction import scrub
from seekproxy.proxy import answers, log, report
from seekproxy.proxy.keys import Keys, is_watched, real_fields
from seekproxy.relay.transport import Unreachable
from seekproxy.upstream.exchange import Exchange
from seekproxy.upstream.http import Outgoing, end_to_end, without
from seekproxy.upstream.intake import HEADER
from seekproxy.upstream.loopback import Loopback
from seekproxy.wire.errors import describe_fault

MARK = ":mag:"
"""On a flow in which the model searched."""
_WITHOUT_BODY = (204, 304)
_SHORTEST_QUERY = 4


def outgoing(request: http.Request) -> Outgoing:
    fields = real_fields(request.headers)
    headers = [(name.decode("latin-1"), value.decode(errors="replace")) for name, value in fields]
    return Outgoing(
        request.method,
        BaseUrl(request.scheme, request.host.lower(), request.port, ""),
        request.path,
        without(end_to_end(headers), "content-length"),
        request.raw_content or b"",
    )


class Detour:
    """The flow shows a stand-in request only for the moment that mitmproxy needs to send it."""

    def __init__(
        self,
        flow: http.HTTPFlow,
        record: Record,
        keys: Keys,
        loopback: Loopback,
        *,
        logs_queries: bool,
    ) -> None:
        self.record = record
        self.recorder = Recorder(record, keys.known_in(flow), self._on_event)
        self.outlet = loopback.open()
        self._flow = flow
        self._keys = keys
        self._loopback = loopback
        self._logs_queries = logs_queries
        self._request = flow.request
        self._last_sent: Outgoing | None = None
        self._is_announced = False

    def start(self, exchange: Exchange) -> None:
        flow = self._flow
        self.outlet.fill_with(self._run(exchange))
        url = f"http://127.0.0.1:{self._loopback.port}{self.outlet.path}"
        flow.request = http.Request.make("GET", url)
        # In upstream mode, the old connection would lead to the user's proxy.
        flow.server_conn = connection.Server(address=None)

    def on_send(self, request: Outgoing) -> None:
        self._last_sent = request
        self._show_request()

    async def answer(self) -> None:
        """Put upstream's head in the place of the loopback server's blank one."""
        flow = self._flow
        flow.response = None
        self._come_back()
        if is_watched():
            await ctx.master.addons.trigger_event(hooks.UpdateHook([flow]))
        await self.outlet.settled.wait()
        flow.response = self._response()
        flow.response.stream = True
        self._announce()
        if self.record.used or self.record.skipped:
            header = report.note(self.record).encode("ascii", "backslashreplace").decode()
            flow.response.headers[HEADER] = header

    def end(self) -> None:
        flow = self._flow
        self._come_back()
        self._loopback.withdraw(self.outlet)
        if flow.error and self.outlet.has_ending:
            flow.error = None
        # Users interrupt replies, and that is no failure of the exchange.
        elif flow.error and not flow.error.msg.lower().startswith("client"):
            self.recorder.fail(flow.error.msg)
        self._announce()
        if self.record.error:
            log.warning(self._for_the_log(f"error: {self.record.error}"))

    async def _run(self, exchange: Exchange) -> None:
        try:
            await exchange.run()
        except Unreachable as failure:
            what = "no whole reply" if self.outlet.head else "no reply"
            self.recorder.fail(f"{what} came from {self._request.host}: {failure}")
        except Exception as fault:
            self.recorder.fail(f"seekproxy failed: {describe_fault(fault)}")
        else:
            await self.outlet.end()
            return
        if self.outlet.head:
            await self.outlet.break_off()
        else:
            failure_page = answers.error(502, self.record.error or "")
            self.outlet.begin(502, "", [("Content-Type", "application/json")])
            await self.outlet.write(failure_page.raw_content or b" ")
            await self.outlet.end()

    def _come_back(self) -> None:
        if self._flow.request is not self._request:
            self._flow.request = self._request
            # A flow that names the open loopback connection cannot be replayed or reverted.
            address = self._request.host, self._request.port
            self._flow.server_conn = connection.Server(address=address)
            self._show_request()

    def _show_request(self) -> None:
        """The flow shows the request as it was last sent: on the relay, with all that was read."""
        request, sent = self._request, self._last_sent
        if self._flow.request is not request:
            return
        if sent:
            self._last_sent, request.path = None, sent.target
            fields = ((name.encode("latin-1"), value.encode()) for name, value in sent.headers)
            request.headers = http.Headers(fields)
        if sent and sent.body:
            request.raw_content = sent.body
            request.headers["Content-Length"] = str(len(sent.body))
        self._keys.seal(self._flow)

    def _response(self) -> http.Response:
        status, reason, headers = self.outlet.head or (502, "", [])
        self.record.status = status if self.outlet.head else None
        response = http.Response.make(status)
        response.reason, response.raw_content = reason or response.reason, None
        fields = end_to_end(headers)
        response.headers = http.Headers(
            (name.encode(errors="replace"), value.encode(errors="surrogateescape"))
            for name, value in fields
        )
        has_body = self._request.method != "HEAD" and status not in _WITHOUT_BODY
        if has_body and "content-length" not in response.headers and self._request.is_http11:
            response.headers["Transfer-Encoding"] = "chunked"
        return response

    def _announce(self) -> None:
        record = self.record
        if not (record.used or record.skipped):
            return
        if not self._is_announced:
            self._is_announced = True
            for attempt in record.attempts if record.used else ():
                if attempt.outcome in ("refused", "paused", "unavailable"):
                    way = report.way_of(attempt)
                    log.info(
                        f"{report.subject(record)}: {way}: {attempt.outcome}: {attempt.reason}"
                    )
            log.info(f"{report.subject(record)}: {report.note(record)}")
        self._flow.comment = report.comment(record)
        self._flow.metadata[report.METADATA_KEY] = record.to_builtins()

    def _on_event(self, line: str) -> None:
        if not self._is_announced:
            self._announce()
        if line.startswith("["):
            self._flow.marked = self._flow.marked or MARK
            line = line if self._logs_queries else without_details(line)
        log.info(self._for_the_log(line))

    def _for_the_log(self, words: str) -> str:
        if not self._logs_queries:
            # An engine's error may quote the query.
            terms = (term for call in self.record.calls for term in call.terms)
            words = scrub(words, terms, _SHORTEST_QUERY)
        return f"{report.subject(self.record)}: {words}"
