"""Ollama's search and fetch: on ollama.com with a key, or through a daemon that has signed in."""

from dataclasses import replace

from channels.urls import BaseUrl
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
from seekproxy.relay.engines.refusals import NO_PAGE
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import Json, loads


def _call(endpoint: Endpoint, name: str, body: Json) -> HttpRequest:
    folder = "/api" if endpoint.key else "/api/experimental"
    return endpoint.post(f"{folder}/{name}", body, endpoint.bearer)


def _search(endpoint: Endpoint, query: Query) -> HttpRequest:
    return _call(endpoint, "web_search", {"query": query.text, "max_results": HITS_ASKED})


def _hits(body: bytes) -> list[Document]:
    found = results(loads(body))
    return [document(hit.get("url"), hit.get("title"), hit.get("content")) for hit in found]


def _fetch(endpoint: Endpoint, url: str) -> HttpRequest:
    return _call(endpoint, "web_fetch", {"url": url})


def _page(body: bytes) -> Document:
    page = loads(body)
    return document(None, page.get("title"), page["content"])


_DAEMON = Engine(
    None,
    Api(_search, _hits),
    Api(_fetch, _page, {404: NO_PAGE}),
    charges=False,
    pasted_paths=("/api", "/v1", "/api/web_search", "/api/experimental/web_search"),
)
ENGINE = replace(
    _DAEMON,
    home=BaseUrl.parse("https://ollama.com"),
    key_env="OLLAMA_API_KEY",
    needs_key=True,
    keyless=_DAEMON,
)
