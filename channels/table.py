"""The channels in force, and the matching of requests against them."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from channels.builtin import SOURCES
from channels.channel import Channel
from channels.relay import RelaySettings
from channels.route import Route
from channels.urls import BaseUrl, Origin
from channels.ways import ENDPOINTS, SIDE_PATHS, Format

EVERY_SOURCE = "*"
_FORMAT_AT = {ending: format for format, ending in ENDPOINTS.items()} | {**SIDE_PATHS}


class TargetInDoubt(Exception):
    """A key sent to a guessed host could be a key sent to the wrong one."""


@dataclass(frozen=True)
class Endpoint:
    """An API path on one or more channels. The request's model decides between them."""

    format: Format
    channels: tuple[Channel, ...]
    may_search: bool

    def route(self, model_id: str) -> Route | None:
        return _first_route(self, model_id)


@lru_cache(maxsize=256)
def _first_route(endpoint: Endpoint, model_id: str) -> Route | None:
    routes = (channel.route(endpoint.format, model_id) for channel in endpoint.channels)
    return next(filter(None, routes), None)


@dataclass(frozen=True)
class Table:
    channels: tuple[Channel, ...] = tuple(
        Channel(name) for name, source in SOURCES.items() if source.on_by_default
    )
    relay: RelaySettings | None = field(default_factory=RelaySettings)
    """None where the config's `relay` is wrong: its limits must not lapse through a typing slip."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """Why it is unclear where a source, or `EVERY_SOURCE`, is meant to lead."""
    save_searches: bool = True
    """Whether searches are kept for `seekproxy history`."""

    @cached_property
    def origins(self) -> Mapping[Origin, list[tuple[str, Channel]]]:
        """The base paths on each origin, longest first and otherwise in the config's order.

        A host may be a glob.
        """
        bases = [(base, channel) for channel in self.channels for base in channel.bases]
        origins: dict[Origin, list[tuple[str, Channel]]] = {}
        for base, channel in sorted(bases, key=lambda pair: -len(pair[0].path)):
            origins.setdefault(base.origin, []).append((f"{base.path}/", channel))
        return origins

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(channel.source for channel in self.channels))

    def has_origin(self, scheme: str, host: str, port: int) -> bool:
        return bool(self._bases_at(scheme, host, port))

    def endpoint(self, scheme: str, host: str, port: int, target: str) -> Endpoint | None:
        path = target.partition("?")[0].rstrip("/")
        bases = self._bases_at(scheme, host, port)
        channels = tuple(channel for base, channel in bases if path.startswith(base))
        for ending, format in _FORMAT_AT.items():
            if channels and path.endswith(ending):
                return Endpoint(format, channels, may_search=ending not in SIDE_PATHS)
        return None

    def doubt_about(self, source: str) -> str | None:
        return self.doubts.get(EVERY_SOURCE) or self.doubts.get(source)

    def target(self, source: str) -> BaseUrl | None:
        """Where `/<source>/` on the proxy's own port leads."""
        if doubt := self.doubt_about(source):
            raise TargetInDoubt(doubt)
        choices = {channel.base_urls for channel in self.channels if channel.source == source}
        if len(choices) > 1:
            raise TargetInDoubt(f"the config gives {source} more than one baseUrl")
        if not choices:
            return None
        bases = choices.pop()
        common = posixpath.commonpath([base.path or "/" for base in bases])
        return replace(bases[0], path=common.rstrip("/"))

    def _bases_at(self, scheme: str, host: str, port: int) -> list[tuple[str, Channel]]:
        host = host.lower().removesuffix(".")
        matching = (
            bases
            for (its_scheme, glob, its_port), bases in self.origins.items()
            if (its_scheme, its_port) == (scheme, port) and fnmatchcase(host, glob)
        )
        return self.origins.get((scheme, host, port)) or next(matching, [])
