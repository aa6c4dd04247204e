"""Jina's reader, the partner of the engines that read no pages."""

from channels.urls import BaseUrl
from seekproxy.relay.engines.engine import Api, Document, Endpoint, Engine, document
from seekproxy.relay.engines.refusals import FORBIDDEN_PAGE, NO_PAGE
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import loads


def _read(endpoint: Endpoint, url: str) -> HttpRequest:
    return endpoint.post("/", {"url": url}, endpoint.bearer)


def _page(body: bytes) -> Document:
    page = loads(body)["data"]
    return document(page.get("url"), page.get("title"), page["content"], page.get("publishedTime"))


ENGINE = Engine(
    BaseUrl.parse("https://r.jina.ai"),
    pages=Api(_read, _page, {422: NO_PAGE, 451: FORBIDDEN_PAGE}),
    key_env="JINA_API_KEY",
)
