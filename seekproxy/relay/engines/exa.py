"""Exa: its API with a key, and its MCP server without one."""

import re

from channels.urls import BaseUrl
from seekproxy.relay.engines import mcp
from seekproxy.relay.engines.engine import (
    HIT_CHARACTERS,
    HITS_ASKED,
    OUR_NAME,
    PAGE_CHARACTERS,
    Api,
    Document,
    Endpoint,
    Engine,
    Query,
    document,
    no_page,
    results,
)
from seekproxy.relay.engines.refusals import BROKEN, LIMIT, NO_PAGE, Cause, Refusal
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import Json, loads

# The plain search tool answers in text, whose separators a page can imitate. This one gives JSON.
_SEARCH_TOOL = "web_search_advanced_exa"
_FETCH_TOOL = "web_fetch_exa"
_PAGE_HEAD = re.compile(r"# (.*)\nURL: (.*)\n")


def _question(query: Query) -> Json:
    domains = query.domain_filter("includeDomains", "excludeDomains", most=200)
    return {"query": query.text, "numResults": HITS_ASKED, **domains}


def _hits(body: bytes) -> list[Document]:
    return [
        document(hit.get("url"), hit.get("title"), hit.get("highlights"), hit.get("publishedDate"))
        for hit in results(loads(body))
    ]


def _search(endpoint: Endpoint, query: Query) -> HttpRequest:
    body = {**_question(query), "type": "auto", "contents": {"highlights": True}}
    return endpoint.post("/search", body, endpoint.key_header)


def _contents(endpoint: Endpoint, url: str) -> HttpRequest:
    body = {"urls": [url], "text": {"maxCharacters": PAGE_CHARACTERS}}
    return endpoint.post("/contents", body, endpoint.key_header)


def _page(body: bytes) -> Document:
    answer = loads(body)
    for page in results(answer):
        return document(page.get("url"), page.get("title"), page.get("text"))
    status = (answer.get("statuses") or [{}])[0]
    raise no_page((status.get("error") or {}).get("tag"))


def _mcp_call(endpoint: Endpoint, tool: str, arguments: Json) -> HttpRequest:
    tools = f"?tools={_SEARCH_TOOL},{_FETCH_TOOL}"
    return mcp.call(endpoint, tool, arguments, tools, {"x-exa-source": OUR_NAME})


def _mcp_text(body: bytes, cause_of_error: Cause) -> str:
    result = mcp.result(body)
    if (result.get("_meta") or {}).get("ai.exa/rateLimited"):
        raise Refusal(LIMIT, "is at its free limit")
    return mcp.text(result, cause_of_error)


def _mcp_search(endpoint: Endpoint, query: Query) -> HttpRequest:
    only_highlights = {
        "enableHighlights": True,
        "highlightsMaxCharacters": HIT_CHARACTERS,
        "textMaxCharacters": 1,
    }
    return _mcp_call(endpoint, _SEARCH_TOOL, {**_question(query), **only_highlights})


def _mcp_fetch(endpoint: Endpoint, url: str) -> HttpRequest:
    return _mcp_call(endpoint, _FETCH_TOOL, {"urls": [url], "maxCharacters": PAGE_CHARACTERS})


def _mcp_page(body: bytes) -> Document:
    text = _mcp_text(body, NO_PAGE)
    if not (head := _PAGE_HEAD.match(text)):
        raise no_page(text)
    return document(head[2], head[1], text[head.end() :])


ENGINE = Engine(
    BaseUrl.parse("https://api.exa.ai"),
    Api(_search, _hits),
    Api(_contents, _page),
    key_env="EXA_API_KEY",
    needs_key=True,
    pasted_paths=("/search",),
    keyless=Engine(
        BaseUrl.parse("https://mcp.exa.ai"),
        Api(_mcp_search, lambda body: _hits(_mcp_text(body, BROKEN).encode())),
        Api(_mcp_fetch, _mcp_page),
        pasted_paths=(mcp.PATH,),
    ),
)
