"""`http://127.0.0.1:PORT/<source>/...`, for clients that take a base URL but no certificate."""

import re
from urllib.parse import unquote

from mitmproxy import http

from channels.builtin import SOURCES
from channels.table import TargetInDoubt
from channels.urls import BaseUrl
from seekproxy.proxy import answers, web_pages
from seekproxy.proxy.access import SHOWED_TOKEN, first_segment
from seekproxy.proxy.listener import Listener
from seekproxy.proxy.settings import Settings
from seekproxy.proxy.tally import Tally

_ADMITTED_ORIGIN = "seekproxy_admitted_origin"


class BaseUrls:
    def __init__(self, settings: Settings, listener: Listener, tally: Tally) -> None:
        self._settings = settings
        self._listener = listener
        self._tally = tally

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if not flow.live or flow.response or not self._listener.is_addressed(flow):
            return
        request = flow.request
        if not flow.metadata.get(SHOWED_TOKEN) and (reason := web_pages.objection(flow)):
            answers.refuse(flow, self._tally, 403, reason)
            return
        if origin := request.headers.get("origin"):
            flow.metadata[_ADMITTED_ORIGIN] = origin
        if origin and web_pages.is_preflight(request):
            flow.response = web_pages.answer_to_preflight(request)
        else:
            self._route(flow)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if flow.response and (origin := flow.metadata.get(_ADMITTED_ORIGIN)):
            web_pages.let_read(flow.response, origin)

    def _route(self, flow: http.HTTPFlow) -> None:
        source, rest = first_segment(flow.request.path)
        table = self._settings.table()
        try:
            target = table.target(unquote(source).lower())
        except TargetInDoubt as doubt:
            reason = f"the request was not sent, as its target is in doubt. Fix this first: {doubt}"
            answers.refuse(flow, self._tally, 503, reason)
            return
        if target:
            _reroute(flow, target, rest)
        else:
            sources = ", ".join(f"/{name}" for name in table.sources)
            reason = f"a base URL starts with the name of a source: {sources}"
            if source.lower() in SOURCES:
                reason += f". `seekproxy config add {source.lower()}` turns that one on"
            answers.refuse(flow, self._tally, 404, reason)


def _reroute(flow: http.HTTPFlow, target: BaseUrl, rest: str) -> None:
    request = flow.request
    request.scheme, request.host, request.port = target.origin
    request.host_header = target.authority
    path, mark, query = f"{target.path}/{rest.lstrip('/')}".partition("?")
    # Anthropic's SDKs add /v1 themselves, and so do many people.
    request.path = re.sub(r"(/v1)+/", "/v1/", path) + mark + query
    request.headers.pop("proxy-authorization", None)
