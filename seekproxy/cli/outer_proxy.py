"""The proxy that the user already had."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import unquote, urlsplit

import click

from channels.urls import BaseUrl, is_loopback

OUR_URL, SAVED = "SEEKPROXY_URL", "SEEKPROXY_SAVED"

_NAMES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")


def _users_variables() -> dict[str, str]:
    """As they were before `run` or `env` changed them. As in most clients, lower case wins."""
    values = {n: (os.environ.get(n.lower()) or os.environ.get(n) or "").strip() for n in _NAMES}
    if values["HTTPS_PROXY"] == os.environ.get(OUR_URL):
        values = json.loads(os.environ.get(SAVED) or "{}")
    return {name: value for name, value in values.items() if value}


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

    variables: dict[str, str] = field(repr=False)

    @classmethod
    def from_environment(cls, own_port: int | None = None) -> Self:
        variables = _users_variables()

        def parse(name: str) -> tuple[BaseUrl | None, str | None]:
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

    @property
    def mode(self) -> str:
        """mitmproxy's mode."""
        return f"upstream:{self.address}" if self.address else "regular"
