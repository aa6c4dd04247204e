"""The channels in force, and the matching of requests against them."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from channels.builtin import ENDPOINTS, SOURCES, Format
from channels.channel import Channel, Route
from channels.relay import RelaySettings
from channels.urls import BaseUrl, Origin

EVERY_SOURCE = "*"


class TargetInDoubt(Exception):
    """A key sent to a guessed host could be a key sent to the wrong one."""


@dataclass(frozen=True)
class Endpoint:
    """An API path on one or more channels. The request's model decides between them."""

    format: Format
    channels: tuple[Channel, ...]

    def route(self, model_id: str) -> Route | None:
        routes = (channel.route(self.format, model_id) for channel in self.channels)
        return next(filter(None, routes), None)


@dataclass(frozen=True)
class Table:
    channels: tuple[Channel, ...] = tuple(map(Channel, SOURCES))
    relay: RelaySettings | None = field(default_factory=RelaySettings)
    """None where the config's `relay` is wrong: its limits must not lapse through a typing slip."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """Why it is unclear where a source, or `EVERY_SOURCE`, is meant to lead."""
    save_searches: bool = True
    """Whether searches are kept for `seekproxy history`."""

    @cached_property
    def origins(self) -> Mapping[Origin, list[tuple[str, Channel]]]:
        """The base paths on each origin, longest first and otherwise in the config's order."""
        bases = [(base, channel) for channel in self.channels for base in channel.base_urls]
        origins: dict[Origin, list[tuple[str, Channel]]] = {}
        for base, channel in sorted(bases, key=lambda pair: -len(pair[0].path)):
            origins.setdefault(base.origin, []).append((f"{base.path}/", channel))
        return origins

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(channel.source for channel in self.channels))

    def has_origin(self, scheme: str, host: str, port: int) -> bool:
        return _origin(scheme, host, port) in self.origins

    def endpoint(self, scheme: str, host: str, port: int, target: str) -> Endpoint | None:
        path = target.partition("?")[0].rstrip("/")
        bases = self.origins.get(_origin(scheme, host, port), ())
        channels = tuple(channel for base, channel in bases if path.startswith(base))
        for format, ending in ENDPOINTS.items():
            if channels and path.endswith(ending):
                return Endpoint(format, channels)
        return None

    def target(self, source: str) -> BaseUrl | None:
        """Where `/<source>/` on the proxy's own port leads."""
        if doubt := self.doubts.get(EVERY_SOURCE) or self.doubts.get(source):
            raise TargetInDoubt(doubt)
        choices = {channel.base_urls for channel in self.channels if channel.source == source}
        if len(choices) > 1:
            raise TargetInDoubt(f"the config gives {source} more than one baseUrl")
        if not choices:
            return None
        bases = choices.pop()
        common = posixpath.commonpath([base.path or "/" for base in bases])
        return replace(bases[0], path=common.rstrip("/"))


def _origin(scheme: str, host: str, port: int) -> Origin:
    return scheme, host.lower().removesuffix("."), port
