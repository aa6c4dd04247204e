"""One request on a channel, from its plan to the end of its reply."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from mitmproxy import http

from channels.channel import Route
from channels.relay import RelaySettings
from seekproxy.proxy import answers
from seekproxy.proxy.base_url import CLIENT_URL
from seekproxy.proxy.keys import SealedHeaders
from seekproxy.proxy.memory import Memory
from seekproxy.proxy.modifier import Modifier, install, is_web_page
from seekproxy.proxy.plan import REQUESTS, Plan, add_search, leave_alone, obstacle
from seekproxy.proxy.refusals import Refusals, fingerprint
from seekproxy.proxy.relaying import NoSearchKey, Relaying, search_key
from seekproxy.proxy.report import Report
from seekproxy.wire.bridge.request import Uncarried
from seekproxy.wire.codec import Json, dumps, skim
from seekproxy.wire.compression import Undecodable, decompress
from seekproxy.wire.errors import REFUSALS, http_error_message
from seekproxy.wire.places import memory_key

_BRIDGE_REFUSALS = (*REFUSALS, 404, 405)
_MAX_ERROR_BODY = 2**20


@dataclass
class Shared:
    """What outlives an exchange."""

    relaying: Relaying
    memory: Memory = field(default_factory=Memory)
    refusals: Refusals = field(default_factory=Refusals)


class Exchange:
    def __init__(self, flow: http.HTTPFlow, route: Route, report: Report, shared: Shared) -> None:
        request = flow.request
        self.report = report
        self._flow = flow
        self._route = route
        self._shared = shared
        self._plan = Plan("")
        self._client_url: str = flow.metadata.get(CLIENT_URL) or request.url.partition("?")[0]
        self._route_key = self._client_url, route.model, route.search
        self._scope = hashlib.sha256(dumps([self._route_key, report.keys])).digest()
        self._fingerprint = fingerprint(self._scope, request.raw_content or b"")
        self._is_retry = self._refused_late = False
        self._streams = False
        self._recalled: list[str] = []
        self._modifier: Modifier | None = None
        self._end_detour: Callable[[], None] | None = None

    def send(
        self, body: Json, content: bytes, relay: RelaySettings | None, *, opted_out: bool
    ) -> None:
        """Plan the request, and change the flow to match."""
        request = self._flow.request
        self._streams = body.get("stream") is True
        plan = self._make_plan(body, content, relay, opted_out=opted_out)
        # What can fail comes first, so that a failure leaves the request as it was.
        if plan.relayed and relay:
            self._end_detour = self._shared.relaying.divert(
                self._flow, plan, relay, self.report, self._on_late_refusal
            )
        elif plan.body is not None:
            patched = dumps(plan.body)
            request.headers.pop("content-encoding", None)
            request.content = patched
        if plan.show:
            request.headers["Accept-Encoding"] = "identity"
        if plan.bridged:
            path, mark, query = request.path.partition("?")
            base = path.rstrip("/").removesuffix("/chat/completions")
            request.path = f"{base}/responses{mark}{query}"
        self.report.begin(plan.note, searches=plan.searches)
        self.report.remember = self._remember
        # The reply may take minutes, and needs none of the body.
        self._plan = replace(plan, body=None)

    def on_headers(self, response: http.Response) -> None:
        self._leave_detour()
        self.report.stamp(response)
        ok = response.status_code == 200
        if self._is_retry:
            self._shared.refusals.retried(self._fingerprint, self._route_key, worked=ok)
        if self._is_refusal(response):
            response.stream = False
        elif ok and self._plan.show:
            self._modifier = install(
                self._flow, self._route, self._plan, self.report, self._streams
            )
        elif response.status_code >= 400:
            self.report.failed(f"upstream answered {response.status_code}")

    def on_end(self, response: http.Response) -> None:
        if response.raw_content is not None and self._is_refusal(response):
            self._flow.response = self._ask_for_retry(response)
        elif self._modifier and not self._modifier.finished:
            pieces = [*self._modifier(response.raw_content or b""), *self._modifier(b"")]
            response.content = b"".join(pieces)
            if self.report.error:
                response.status_code, response.reason = 502, "Bad Gateway"
        self._conclude()

    def on_break(self, message: str) -> None:
        self._leave_detour()
        # Clients hang up as soon as they have read the ending, and users interrupt replies.
        if not message.lower().startswith("client"):
            self.report.failed(message)
        self._conclude()

    def _conclude(self) -> None:
        if self._modifier and self._plan.searches and not self._refused_late:
            self._shared.refusals.accepted(self._route_key)
        # The flow may live on in mitmweb, and need not keep our state alive.
        self.report.remember = None
        if self._flow.response and self._flow.response.stream is self._modifier:
            self._flow.response.stream = True

    def _leave_detour(self) -> None:
        if self._end_detour:
            self._end_detour()
            self._end_detour = None

    def _make_plan(
        self, body: Json, content: bytes, relay: RelaySettings | None, *, opted_out: bool
    ) -> Plan:
        route = self._route
        request = REQUESTS[route.format](body)
        if reason := "X-Seekproxy is off" if opted_out else obstacle(request, route):
            return leave_alone(request, route, reason)
        if unavailable := self._unavailable(relay):
            reason, notice = unavailable
            return leave_alone(request, route, reason, notice=notice)
        try:
            return add_search(request, route, self._recall if self._shared.memory else None)
        except Uncarried as what:
            untouched = REQUESTS[route.format](skim(content))
            return leave_alone(untouched, route, f"the Responses API cannot carry {what}")

    def _unavailable(self, relay: RelaySettings | None) -> tuple[str, str] | None:
        """A reason for the note and one for the thinking chain, if search is due but cannot be."""
        refusals = self._shared.refusals
        if reason := refusals.retry_of(self._fingerprint):
            self._is_retry = True
            return f"upstream refused search: {reason}", reason
        if reason := refusals.paused(self._route_key):
            return f"paused, as upstream keeps refusing search: {reason}", reason
        if self._route.search == "relay":
            try:
                search_key(relay, self._flow.request)
            except NoSearchKey as missing:
                return str(missing), str(missing)
        return None

    def _remember(self, call_id: str, hidden: list[Any]) -> None:
        self._shared.memory.keep(self._scope, memory_key(call_id, self._plan.place), hidden)

    def _recall(self, key: str) -> list[Any] | None:
        hidden = self._shared.memory.recall(self._scope, key)
        if hidden:
            self._recalled.append(key)
        return hidden

    def _is_refusal(self, response: http.Response) -> bool:
        if not self._plan.bridged:
            return self._plan.searches and response.status_code in REFUSALS
        # A gateway without Responses may answer any unknown path with its home page.
        home_page = response.status_code == 200 and is_web_page(response)
        return home_page or response.status_code in _BRIDGE_REFUSALS

    def _on_late_refusal(self, reason: str) -> None:
        self._refused_late = True
        self._shared.refusals.strike(self._route_key, self.report.clean(reason))

    def _ask_for_retry(self, refusal: http.Response) -> http.Response:
        encoding = refusal.headers.get("content-encoding", "")
        try:
            body = decompress(refusal.raw_content or b"", encoding, _MAX_ERROR_BODY)
        except Undecodable:
            body = b""
        status = f"status {refusal.status_code}"
        if is_web_page(refusal):
            body = f"a web page, with {status}".encode()
        reason = self.report.clean(http_error_message(body) if body.strip() else status)
        self._shared.refusals.refused(self._fingerprint, reason)
        # What we put back may be what was refused, and would be again in every later turn.
        for key in self._recalled:
            self._shared.memory.forget(self._scope, key)
        self.report.refused(reason)
        message = f"send this again and it goes without search, which met with {status}: {reason}"
        url, (_, mark, query) = self._client_url, self._flow.request.path.partition("?")
        if self._flow.client_conn.proxy_mode.type_name == "reverse":
            # The flow has upstream's address, but the client must come back to ours.
            url = f"/{urlsplit(url).path.lstrip('/')}"
        retry = answers.error(307, message, Location=f"{url}{mark}{query}")
        retry.headers = SealedHeaders(retry.headers.fields)
        self.report.stamp(retry)
        return retry
