"""Parallel: its API with a key, and its MCP server without one."""

import uuid

from channels.urls import BaseUrl
from seekproxy.relay.engines import mcp
from seekproxy.relay.engines.engine import (
    HIT_CHARACTERS,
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
from seekproxy.relay.engines.refusals import BROKEN, NO_PAGE, Cause
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import Json, loads

_MAX_KEYWORDS = 200

# The free limit is counted by this, so a new one for each call would be a way around it.
_SESSION = uuid.uuid4().hex


def _question(query: Query) -> Json:
    return {"objective": query.text, "search_queries": [query.text[:_MAX_KEYWORDS]]}


def _hits(answer: Json) -> list[Document]:
    return [
        document(hit.get("url"), hit.get("title"), hit.get("excerpts"), hit.get("publish_date"))
        for hit in results(answer)
    ]


def _page(answer: Json) -> Document:
    for page in results(answer):
        text = page.get("full_content") or page.get("excerpts")
        return document(page.get("url"), page.get("title"), text, page.get("publish_date"))
    raise no_page((answer.get("errors") or [{}])[0].get("error_type"))


def _search(endpoint: Endpoint, query: Query) -> HttpRequest:
    settings: Json = {
        "max_results": HITS_ASKED,
        "excerpt_settings": {"max_chars_per_result": HIT_CHARACTERS},
    }
    if policy := query.domain_filter("include_domains", "exclude_domains", most=200):
        settings["source_policy"] = policy
    # The default mode costs five times as much.
    body = {**_question(query), "mode": "fast", "advanced_settings": settings}
    return endpoint.post("/v1/search", body, endpoint.key_header)


def _extract(endpoint: Endpoint, url: str) -> HttpRequest:
    body = {"urls": [url], "advanced_settings": {"full_content": True}}
    return endpoint.post("/v1/extract", body, endpoint.key_header)


def _mcp_search(endpoint: Endpoint, query: Query) -> HttpRequest:
    return mcp.call(endpoint, "web_search", {**_question(query), "session_id": _SESSION})


def _mcp_fetch(endpoint: Endpoint, url: str) -> HttpRequest:
    arguments = {"urls": [url], "full_content": True, "session_id": _SESSION}
    return mcp.call(endpoint, "web_fetch", arguments)


def _mcp_answer(body: bytes, cause_of_error: Cause) -> Json:
    result = mcp.result(body)
    text = mcp.text(result, cause_of_error)
    answer: Json = result.get("structuredContent") or loads(text.encode())
    return answer


ENGINE = Engine(
    BaseUrl.parse("https://api.parallel.ai"),
    Api(_search, lambda body: _hits(loads(body))),
    Api(_extract, lambda body: _page(loads(body))),
    key_env="PARALLEL_API_KEY",
    needs_key=True,
    pasted_paths=("/v1", "/v1/search"),
    keyless=Engine(
        BaseUrl.parse("https://search.parallel.ai"),
        Api(_mcp_search, lambda body: _hits(_mcp_answer(body, BROKEN))),
        Api(_mcp_fetch, lambda body: _page(_mcp_answer(body, NO_PAGE))),
        pasted_paths=(mcp.PATH,),
    ),
)
