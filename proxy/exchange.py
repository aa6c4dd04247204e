"""One request on a channel, from its plan to the end of its reply."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mitmproxy import http

from channels.channel import RelaySettings, Route
from proxy import answers
from proxy.base_url import CLIENT_URL
from proxy.keys import SealedHeaders
from proxy.memory import Memory
from proxy.modifier import Modifier, rewriter_for
from proxy.plan import REQUESTS, Plan, add_search, leave_alone, obstacle
from proxy.refusals import Refusals, fingerprint
from proxy.relaying import NoSearchKey, Relaying, search_key
from proxy.report import Report
from wire.body import StreamedBody, WholeBody
from wire.bridge.request import Uncarried
from wire.codec import Json, dumps, skim
from wire.compression import Undecodable, decompress
from wire.errors import http_error_message

_REFUSALS = (400, 422)
_BRIDGE_REFUSALS = (*_REFUSALS, 404, 405)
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
        self._is_retry = False
        self._streams = False
        self._recalled: list[str] = []
        self._modifier: Modifier | None = None
        self._end_detour: Callable[[], None] | None = None

    def send(
        self, body: Json, content: bytes, relay: RelaySettings | None, *, opted_out: bool
    ) -> None:
        """Plan the request, and change the flow to match. Nothing changes if this raises."""
        flow, route = self._flow, self._route
        self._streams = body.get("stream") is True
        plan = self._make_plan(body, content, relay, opted_out=opted_out)
        relayed = relay if plan.searches and route.search == "relay" else None
        patched = dumps(plan.body) if plan.body is not None and not relayed else None

        self.report.begin(plan.note, searches=plan.searches)
        self.report.remember = partial(self._shared.memory.keep, self._scope)
        if plan.show:
            flow.request.headers["Accept-Encoding"] = "identity"
        if plan.body is not None:
            flow.request.headers.pop("content-encoding", None)
        if patched:
            flow.request.content = patched
        if plan.searches and route.bridged:
            path, mark, query = flow.request.path.partition("?")
            base = path.rstrip("/").removesuffix("/chat/completions")
            flow.request.path = f"{base}/responses{mark}{query}"
        if relayed:
            self._end_detour = self._shared.relaying.divert(flow, plan, relayed, self.report)
        # The reply may take minutes, and needs none of the body.
        self._plan = Plan(plan.note, plan.searches, show=plan.show)

    def on_headers(self, response: http.Response) -> None:
        self._leave_detour()
        self.report.stamp(response)
        ok, refusals = response.status_code == 200, self._shared.refusals
        if self._is_retry:
            refusals.retried(self._fingerprint, self._route_key, worked=ok)
        elif ok and self._plan.searches:
            refusals.accepted(self._route_key)
        if self._is_refusal(response):
            response.stream = False
            return
        if ok:
            self._rewrite(response)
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
        if response.stream is self._modifier:
            response.stream = True

    def on_break(self, message: str) -> None:
        self._leave_detour()
        # Clients hang up as soon as they have read the ending, and users interrupt replies.
        if not message.lower().startswith("client"):
            self.report.failed(message)
        if self._flow.response:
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

    def _recall(self, call_id: str) -> list[Any] | None:
        hidden = self._shared.memory.recall(self._scope, call_id)
        if hidden:
            self._recalled.append(call_id)
        return hidden

    def _is_refusal(self, response: http.Response) -> bool:
        statuses = _BRIDGE_REFUSALS if self._route.bridged else _REFUSALS
        return self._plan.searches and response.status_code in statuses

    def _ask_for_retry(self, refusal: http.Response) -> http.Response:
        encoding = refusal.headers.get("content-encoding", "")
        try:
            body = decompress(refusal.raw_content or b"", encoding, _MAX_ERROR_BODY)
        except Undecodable:
            body = b""
        status = f"status {refusal.status_code}"
        reason = self.report.clean(http_error_message(body) if body.strip() else status)
        self._shared.refusals.refused(self._fingerprint, reason)
        # What we put back may be what was refused, and would be again in every later turn.
        for call_id in self._recalled:
            self._shared.memory.forget(self._scope, call_id)
        self.report.refused(reason)
        message = f"send this again and it goes without search, which met with {status}: {reason}"
        _, mark, query = self._flow.request.path.partition("?")
        retry = answers.error(307, message, Location=f"{self._client_url}{mark}{query}")
        retry.headers = SealedHeaders(retry.headers.fields)
        self.report.stamp(retry)
        return retry

    def _rewrite(self, response: http.Response) -> None:
        headers, plan = response.headers, self._plan
        if not plan.show:
            return
        rewriter = rewriter_for(self._route, plan, plan.show, self.report)
        kind = headers.get("content-type", "").lower()
        if "html" in kind:
            self.report.failed("upstream sent a web page instead of a reply")
            return
        streams = "event-stream" in kind or (self._streams and "json" not in kind)
        body = (StreamedBody if streams else WholeBody)(rewriter, self.report.fault)
        try:
            self._modifier = Modifier(headers.get("content-encoding", ""), body)
        except Undecodable as unknown:
            self.report.failed(f"the reply goes on unread: {unknown}")
            return
        headers.pop("content-encoding", None)
        if rewriter.translates and not streams and "content-length" in headers:
            # No keep-alives can come, so we can wait and give a failure the status it deserves.
            response.stream = False
            return
        response.stream = self._modifier
        headers.pop("content-length", None)
        if self._flow.request.is_http11:
            response.http_version = "HTTP/1.1"
            headers["Transfer-Encoding"] = "chunked"
