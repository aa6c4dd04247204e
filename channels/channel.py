"""One channel: a place where models are served, and what to do for each of them."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from channels.builtin import SOURCES, Evidence, Format, Model, Search, Source
from channels.urls import BaseUrl

History = Literal["keep", "strip"]
Sources = Literal["thinking", "answer", "off"]
Usage = Literal["context", "billed"]

# Claude Code configs name a context size in the model id: deepseek-flash[1m].
_CONTEXT_SIZE = re.compile(r"\[\d+[km]\]$")


def _canonical(model_id: str) -> str:
    return _CONTEXT_SIZE.sub("", model_id.lower())


def serves(search: Search, format: Format) -> bool:
    """The relay speaks only Chat."""
    return search != "relay" or format == "chat"


@dataclass(frozen=True)
class Route:
    """How one model searches on one channel and format."""

    channel: "Channel"
    format: Format
    model: str
    search: Search
    evidence: Evidence
    web_search_works: bool

    @property
    def bridged(self) -> bool:
        """Chat has no `web_search`, so such a request goes to the Responses API."""
        return self.format == "chat" and self.search == "web_search"


@dataclass(frozen=True)
class Channel:
    source: str
    base_url: BaseUrl | None = None
    model_ids: tuple[str, ...] | None = None
    search: Search | None = None
    read_urls: bool = False
    markers: bool = True
    history: History = "keep"
    sources: Sources = "thinking"
    usage: Usage = "context"
    api_key_env: str | None = None

    @property
    def builtin(self) -> Source | None:
        return SOURCES.get(self.source)

    @property
    def base_urls(self) -> tuple[BaseUrl, ...]:
        if self.base_url:
            return (self.base_url,)
        return tuple(map(BaseUrl.parse, SOURCES[self.source].base_urls))

    @property
    def models(self) -> tuple[str, ...]:
        """The ids and globs that this channel serves, without aliases."""
        if self.model_ids:
            return self.model_ids
        return tuple(m.ids[0] for m in self.builtin.models) if self.builtin else ("*deepseek*",)

    @property
    def examples(self) -> tuple[str, ...]:
        """Like `models`, with each glob followed by the known models that it matches."""
        known = [model.ids[0] for model in self.builtin.models] if self.builtin else []
        ids: list[str] = []
        for model in self.models:
            matches = (name for name in known if fnmatchcase(name, model.lower()))
            ids += (model, *matches)
        return tuple(dict.fromkeys(ids))

    def api_url(self, format: Format) -> str:
        """The URL to which a client adds the format's own path."""
        base = self.base_urls[0]
        if format == "messages" and self.builtin:
            if not self.base_url:
                return self.builtin.messages_url
            if not base.path:
                return str(base) + BaseUrl.parse(self.builtin.messages_url).path
        versioned = re.search(r"/v\d+$", base.path)
        return f"{base}/v1" if format == "messages" and not versioned else str(base)

    @property
    def key_env(self) -> str | None:
        """The variable that holds a key for this channel."""
        return self.api_key_env or vendor_key_env(self.base_urls[0])

    def route(self, format: Format, model_id: str) -> Route | None:
        name = _canonical(model_id)
        known = self._known_model(format, name)
        names = (name, *known.ids) if known else (name,)
        if not any(fnmatchcase(n, _canonical(glob)) for glob in self.models for n in names):
            return None
        by_name: Search = "deepseek_web_search" if "flash" in name else "web_search"
        search = self.search or (known.search if known else by_name)
        evidence: Evidence = "unverified"
        if known and search == known.search and self._is_at_its_vendor():
            evidence = known.evidence.get(format, "unverified")
        also_works = known is not None and format in known.web_search_works_on
        return Route(self, format, model_id, search, evidence, search == "web_search" or also_works)

    def _known_model(self, format: Format, name: str) -> Model | None:
        models = self.builtin.models if self.builtin else ()
        for model in models:
            if name in model.ids:
                return model
        if format != "messages":
            return None
        aliased = [m for m in models if m.messages_alias and fnmatchcase(name, m.messages_alias)]
        return max(aliased, key=lambda model: len(model.messages_alias or ""), default=None)

    def _is_at_its_vendor(self) -> bool:
        return not self.base_url or str(self.base_url) in SOURCES[self.source].base_urls


def vendor_key_env(url: BaseUrl) -> str | None:
    """A vendor's usual variable is a default for that vendor's own host and for no other."""
    for source in SOURCES.values():
        if BaseUrl.parse(source.base_urls[0]).origin == url.origin:
            return source.key_env
    return None
