"""DeepSeek's Search and Fetch APIs."""

from channels.relay import DEFAULT_RELAY_URL
from seekproxy.relay.engines.engine import (
    HITS_ASKED,
    Api,
    Document,
    Endpoint,
    Engine,
    Query,
    document,
    results,
)
from seekproxy.relay.engines.refusals import FORBIDDEN_PAGE, NO_PAGE, Cause
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import loads

_MAX_QUERY = 128

# An unknown host gives 500 and each domain has its own limit, so these say nothing of other pages.
_ONE_SITES_TROUBLE = dict.fromkeys((408, 429, 500, 504), Cause(retry=True))


def _search(endpoint: Endpoint, query: Query) -> HttpRequest:
    body = {"query": query.with_operators(_MAX_QUERY), "count": HITS_ASKED}
    return endpoint.post("/v1/tools/search", body, endpoint.bearer)


def _hits(body: bytes) -> list[Document]:
    return [
        document(
            hit.get("url"),
            hit.get("title"),
            hit.get("summary") or hit.get("snippet"),
            hit.get("date"),
        )
        for hit in results(loads(body))
    ]


def _fetch(endpoint: Endpoint, url: str) -> HttpRequest:
    return endpoint.post("/v1/tools/fetch", {"url": url}, endpoint.bearer)


def _page(body: bytes) -> Document:
    page = loads(body)
    return document(None, page.get("title"), page["content"])


ENGINE = Engine(
    DEFAULT_RELAY_URL,
    Api(_search, _hits),
    Api(_fetch, _page, {403: FORBIDDEN_PAGE, 404: NO_PAGE, 413: NO_PAGE, **_ONE_SITES_TROUBLE}),
    key_env="DEEPSEEK_API_KEY",
    needs_key=True,
    charges_for_nothing_found=False,
    max_query=_MAX_QUERY,
    pasted_paths=("/v1", "/v1/tools/search"),
)
