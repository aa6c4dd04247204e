"""A SearXNG instance of the user's own. It reads no pages."""

import re
from dataclasses import replace
from urllib.parse import urlencode

from seekproxy.relay.engines.engine import (
    MAX_QUERY,
    Api,
    Document,
    Endpoint,
    Engine,
    Query,
    document,
    results,
)
from seekproxy.relay.engines.refusals import ACCOUNT, BROKEN, Refusal
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import loads

_JSON_IS_OFF = replace(ACCOUNT, hint="its settings.yml needs `search: {formats: [html, json]}`")

# SearXNG obeys such words and drops them: `!!g` redirects, `!name` picks an engine that the user
# may have switched off, `:fr` a language and `<3` a timeout. In quotes they are searched for.
_COMMAND = re.compile(r"(?<!\S)(?:[!:]\S+|<\d+(?!\S))")


def _search(endpoint: Endpoint, query: Query) -> HttpRequest:
    words = _COMMAND.sub(r'"\g<0>"', query.with_operators(MAX_QUERY))
    return endpoint.get(f"/search?{urlencode({'q': words, 'format': 'json'})}", endpoint.bearer)


def _hits(body: bytes) -> list[Document]:
    answer = loads(body)
    found = results(answer)
    if not found and (silent := answer.get("unresponsive_engines")):
        reasons = ", ".join(f"{name}: {reason}" for name, reason, *_ in silent)
        raise Refusal(BROKEN, "got no answer from its engines", reasons)
    return [
        document(hit.get("url"), hit.get("title"), hit.get("content"), hit.get("publishedDate"))
        for hit in found
    ]


ENGINE = Engine(
    None, Api(_search, _hits, {403: _JSON_IS_OFF}), charges=False, pasted_paths=("/search",)
)
