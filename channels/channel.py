"""One channel: a place where models are served, and what to do for each of them."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from channels.builtin import (
    FLASH_ELSEWHERE,
    PRO_ELSEWHERE,
    SOURCES,
    WITHOUT_THINKING,
    Model,
    Quirks,
    Source,
    source_at,
)
from channels.route import Route, reachable
from channels.urls import BaseUrl
from channels.ways import DEEPSEEK_SEARCH, ENDPOINTS, PINNED, Format, Pin, Way

History = Literal["keep", "strip"]
Sources = Literal["thinking", "answer", "off"]
Usage = Literal["context", "billed"]

# Claude Code configs name a context size in the model id: deepseek-flash[1m].
_CONTEXT_SIZE = re.compile(r"\[\d+[km]\]$")


def _canonical(model_id: str) -> str:
    return _CONTEXT_SIZE.sub("", model_id.lower())


@dataclass(frozen=True)
class Channel:
    source: str
    base_url: BaseUrl | None = None
    model_ids: tuple[str, ...] | None = None
    search: Pin | None = None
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
    def bases(self) -> tuple[BaseUrl, ...]:
        """The base URLs, and the same on each of the source's other hosts, which may be globs."""
        others = () if self.base_url else SOURCES[self.source].other_hosts
        urls = self.base_urls
        return (*urls, *(replace(url, host=host) for host in others for url in urls))

    @property
    def models(self) -> tuple[str, ...]:
        """The ids and globs that this channel serves, without aliases."""
        return self.model_ids or tuple(model.ids[0] for model in self._known) or ("*deepseek*",)

    @property
    def examples(self) -> tuple[str, ...]:
        """Like `models`, with each glob followed by the known models that it matches."""
        known = [model.ids[0] for model in self._known]
        known += filter(None, [self.builtin.example_model] if self.builtin else [])
        ids: list[str] = []
        for model in self.models:
            ids += (model, *(name for name in known if fnmatchcase(name.lower(), model.lower())))
        return tuple(dict.fromkeys(ids))

    def api_url(self, format: Format) -> str:
        """The URL to which a client adds the format's own path."""
        base = self.base_urls[0]
        if format != "messages":
            return str(base)
        path = self._messages_base(base.path)
        return str(replace(base, path=path if re.search(r"/v\d+$", path) else f"{path}/v1"))

    def bridged_path(self, chat_path: str, format: Format) -> str:
        """Where the same host serves another format."""
        base = chat_path.rstrip("/").removesuffix(ENDPOINTS["chat"])
        return (self._messages_base(base) if format == "messages" else base) + ENDPOINTS[format]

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
        ways = self._ways(name, known)
        if self.search:
            trusted = {way.id: way for way in ways}
            ways = tuple(trusted.get(way.id, way) for way in PINNED[self.search])
        return Route(
            self,
            format,
            model_id,
            # A pin names one way, so it has no fallback but the plain request.
            reachable(ways, format)[: 1 if self.search else None],
            self.quirks,
            thinks_by_default=name not in WITHOUT_THINKING,
            demands_thinking=known is not None or "deepseek" in name,
        )

    @property
    def quirks(self) -> Quirks:
        """They belong to a host, so a source under another `baseUrl` does not bring its own."""
        at_home = source_at(self.base_urls[0].host)
        return SOURCES[at_home].quirks if at_home else Quirks()

    @property
    def _known(self) -> tuple[Model, ...]:
        return self.builtin.models if self.builtin else ()

    def _messages_base(self, chat_base: str) -> str:
        return self.builtin.messages_bases.get(chat_base, chat_base) if self.builtin else chat_base

    def _ways(self, name: str, known: Model | None) -> tuple[Way, ...]:
        if known and self._is_at_its_vendor():
            return known.ways
        if known:
            return tuple(way.trusted("unverified") for way in known.ways)
        if self.builtin and self.builtin.ways is not None and self._is_at_its_vendor():
            return self.builtin.ways
        host = source_at(self.base_urls[0].host)
        if host and any(way.has_fee for way in SOURCES[host].ways or ()):
            # The user has not named this source, so no fallback may add a fee.
            paid = tuple(replace(way, has_fee=True) for way in PRO_ELSEWHERE)
            return DEEPSEEK_SEARCH if "flash" in name else paid
        return FLASH_ELSEWHERE if "flash" in name else PRO_ELSEWHERE

    def _known_model(self, format: Format, name: str) -> Model | None:
        models = self._known
        for model in models:
            if name in model.ids:
                return model
        if format != "messages":
            return None
        aliased = [m for m in models if m.messages_alias and fnmatchcase(name, m.messages_alias)]
        return max(aliased, key=lambda model: len(model.messages_alias or ""), default=None)

    def _is_at_its_vendor(self) -> bool:
        """What is known of a source's search is known of its own hosts only."""
        home = BaseUrl.parse(SOURCES[self.source].base_urls[0])
        return source_at(self.base_urls[0].host) == source_at(home.host)


def vendor_key_env(url: BaseUrl) -> str | None:
    """A vendor's usual variable is a default for that vendor's own host and for no other."""
    for source in SOURCES.values():
        if BaseUrl.parse(source.base_urls[0]).origin == url.origin:
            return source.key_env
    return None
