"""The proxy that the user already had."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

import click

from channels.urls import BaseUrl, canonical_host, is_loopback

OUR_URL, SAVED = "SEEKPROXY_URL", "SEEKPROXY_SAVED"

PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_SOCKS_SCHEMES = ("socks", "socks4", "socks4a", "socks5", "socks5h")
_SOCKS_PORT = 1080


class Socks(NamedTuple):
    scheme: str
    host: str
    port: int
    user: str | None
    password: str | None

    def __repr__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


def _users_variables() -> dict[str, str]:
    """As they were before `run` or `env` changed them. As in most clients, lower case wins."""
    values = {
        name: (os.environ.get(name.lower()) or os.environ.get(name) or "").strip()
        for name in PROXY_VARIABLES
    }
    if ours := os.environ.get(OUR_URL):
        saved = json.loads(os.environ.get(SAVED) or "{}")
        if values["HTTPS_PROXY"] == ours:
            values = saved
        else:
            values |= {name: saved.get(name, "") for name in values if values[name] == ours}
    return {name: value for name, value in values.items() if value}


def _parse(
    name: str, value: str, own_port: int | None
) -> tuple[BaseUrl | Socks | None, str | None]:
    """The proxy's address, and an HTTP one's `user:password`. No address for none, or for us."""
    if not value:
        return None, None
    try:
        parts = urlsplit(value if "://" in value else f"http://{value}")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if parts.scheme in _SOCKS_SCHEMES:
            host, port = canonical_host(parts.hostname or ""), parts.port or _SOCKS_PORT
            return Socks(parts.scheme, host, port, user or None, password or None), None
        address = BaseUrl.parse(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")
    except ValueError:
        wanted = "http://host:port or socks5://host:port"
        raise click.ClickException(f"{name} should look like {wanted}") from None
    if is_loopback(address.host) and address.port == own_port:
        return None, None
    return address, f"{user}:{password}" if user else None


@dataclass(frozen=True)
class OuterProxy:
    address: BaseUrl | Socks | None
    credentials: str | None = field(repr=False)
    no_proxy: tuple[str, ...]
    carries_http: bool
    """Whether plain HTTP went through it too."""
    http_has_its_own: bool
    """Whether plain HTTP went through another proxy, which we cannot chain to as well."""

    variables: dict[str, str] = field(repr=False)

    @classmethod
    def from_environment(cls, own_port: int | None = None) -> Self:
        variables = _users_variables()

        def parse(name: str) -> tuple[BaseUrl | Socks | None, str | None]:
            name = name if name in variables else "ALL_PROXY"
            return _parse(name, variables.get(name, ""), own_port)

        address, credentials = parse("HTTPS_PROXY")
        try:
            for_http, _ = parse("HTTP_PROXY")
            differs = for_http not in (None, address)
        except click.ClickException:
            for_http, differs = None, True
        no_proxy = tuple(re.findall(r"[^,\s]+", variables.get("NO_PROXY", "")))
        return cls(address, credentials, no_proxy, for_http == address, differs, variables)

    def printable(self) -> Self:
        without_passwords = {
            name: re.sub(r"(^|(?<=//))(?!\w+://).*@", "", value)
            for name, value in self.variables.items()
        }
        return replace(self, variables=without_passwords)
