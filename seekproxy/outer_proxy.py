"""The proxy that the user already had."""

import os
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

import click

from channels.urls import BaseUrl, is_loopback


def _variable(*names: str) -> tuple[str, str]:
    """The first that is set. As in most clients, lower case wins."""
    spellings = (spelling for name in names for spelling in (name.lower(), name))
    return next(((s, os.environ[s].strip()) for s in spellings if os.environ.get(s)), ("", ""))


def _parse(name: str, value: str, own_port: int | None) -> tuple[BaseUrl | None, str | None]:
    """The proxy's address and `user:password`. No address if there is none, or if it is us."""
    if not value:
        return None, None
    if value.lower().startswith("socks"):
        raise click.ClickException(
            f"{name} is a SOCKS proxy, and mitmproxy can chain only to an HTTP one. Set "
            "HTTPS_PROXY to your proxy's HTTP port, such as http://127.0.0.1:7890, or unset it."
        )
    try:
        parts = urlsplit(value if "://" in value else f"http://{value}")
        credentials, _, authority = parts.netloc.rpartition("@")
        address = BaseUrl.parse(f"{parts.scheme}://{authority}")
    except ValueError:
        raise click.ClickException(f"{name} should look like http://host:port") from None
    if is_loopback(address.host) and address.port == own_port:
        return None, None
    user, _, password = credentials.partition(":")
    return address, f"{unquote(user)}:{unquote(password)}" if user else None


@dataclass(frozen=True)
class OuterProxy:
    address: BaseUrl | None
    credentials: str | None = field(repr=False)
    no_proxy: tuple[str, ...]
    carries_http: bool
    """Whether plain HTTP went through it too."""
    http_has_its_own: bool
    """Whether plain HTTP went through another proxy, which we cannot chain to as well."""

    @classmethod
    def from_environment(cls, own_port: int | None = None) -> Self:
        address, credentials = _parse(*_variable("HTTPS_PROXY", "ALL_PROXY"), own_port)
        try:
            for_http, _ = _parse(*_variable("HTTP_PROXY", "ALL_PROXY"), own_port)
            differs = for_http not in (None, address)
        except click.ClickException:
            for_http, differs = None, True
        no_proxy = tuple(re.findall(r"[^,\s]+", _variable("NO_PROXY")[1]))
        return cls(address, credentials, no_proxy, for_http == address, differs)

    @property
    def mode(self) -> str:
        """mitmproxy's mode."""
        return f"upstream:{self.address}" if self.address else "regular"
