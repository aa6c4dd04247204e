"""Tavily, whose requests with and without a key differ in one header."""

from channels.urls import BaseUrl
from seekproxy.relay.engines.engine import (
    HITS_ASKED,
    Api,
    Document,
    Endpoint,
    Engine,
    Query,
    document,
    no_page,
    results,
)
from seekproxy.relay.engines.refusals import ACCOUNT
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import Json, loads

_SPENT_PLAN = dict.fromkeys((403, 432, 433), ACCOUNT)


def _call(endpoint: Endpoint, path: str, body: Json) -> HttpRequest:
    return endpoint.post(path, body, endpoint.bearer or {"X-Tavily-Access-Mode": "keyless"})


def _search(endpoint: Endpoint, query: Query) -> HttpRequest:
    domains = query.domain_filter("include_domains", "exclude_domains", most=150)
    body = {"query": query.text, "search_depth": "basic", "max_results": HITS_ASKED, **domains}
    return _call(endpoint, "/search", body)


def _hits(body: bytes) -> list[Document]:
    return [
        document(hit.get("url"), hit.get("title"), hit.get("content"), hit.get("published_date"))
        for hit in results(loads(body))
    ]


def _extract(endpoint: Endpoint, url: str) -> HttpRequest:
    return _call(endpoint, "/extract", {"urls": [url], "format": "markdown"})


def _page(body: bytes) -> Document:
    answer = loads(body)
    for page in results(answer):
        return document(page.get("url"), page.get("title"), page.get("raw_content"))
    raise no_page((answer.get("failed_results") or [{}])[0].get("error"))


ENGINE = Engine(
    BaseUrl.parse("https://api.tavily.com"),
    Api(_search, _hits, _SPENT_PLAN),
    Api(_extract, _page, _SPENT_PLAN),
    key_env="TAVILY_API_KEY",
    max_query=400,
    pasted_paths=("/search",),
)
