"""The hosted search of opencode's console, which takes Zen and Go keys. It reads no pages."""

from dataclasses import replace
from datetime import UTC, datetime

from channels.urls import BaseUrl
from seekproxy.relay.engines.engine import Api, Document, Endpoint, Engine, Query, document, results
from seekproxy.relay.engines.refusals import ACCOUNT
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import MALFORMED, Json, loads

_PATH = "/console/api/websearch"

# The status for a workspace without the feature is not documented; these two are the likely ones.
_NOT_ENABLED = replace(
    ACCOUNT, hint="a workspace owner must enable Hosted Web Search, under Integrations"
)


def _search(endpoint: Endpoint, query: Query) -> HttpRequest:
    return endpoint.post(_PATH, {"query": query.text, "providerID": "opencode"}, endpoint.bearer)


def _hits(body: bytes) -> list[Document]:
    return [
        document(hit.get("url"), hit.get("title"), hit.get("content"), _published(hit))
        for hit in results(loads(body))
    ]


def _published(hit: Json) -> str | None:
    try:
        return datetime.fromtimestamp(hit["time"]["published"] / 1000, UTC).date().isoformat()
    except (*MALFORMED, OverflowError, OSError):
        return None


ENGINE = Engine(
    BaseUrl.parse("https://opencode.ai"),
    Api(_search, _hits, {403: _NOT_ENABLED, 404: _NOT_ENABLED}),
    key_env="OPENCODE_API_KEY",
    needs_key=True,
    pasted_paths=(_PATH, "/zen/v1", "/zen/go/v1"),
)
