"""Base URLs and host names, in the one form in which they are compared."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

Origin = tuple[str, str, int]

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f.]*:[0-9a-f:.]+")


def canonical_host(host: str) -> str:
    """Lower-case ASCII without a final dot. Raises ValueError for what is no host name."""
    canonical = host.encode("idna").decode().lower().removesuffix(".")
    if not _HOST.fullmatch(canonical):
        raise ValueError("not a host name")
    return canonical


def in_domain(host: str, domain: str) -> bool:
    return host == domain or host.endswith(f".{domain}")


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return in_domain(host.lower().removesuffix("."), "localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@dataclass(frozen=True)
class BaseUrl:
    scheme: str
    host: str
    port: int
    path: str
    """Empty, or with a slash at the start and none at the end."""

    @classmethod
    def parse(cls, url: str) -> Self:
        """The messages of its ValueErrors never quote the URL, which might hold a password."""
        try:
            parts = urlsplit(url.strip())
            host = canonical_host(parts.hostname or "")
            port = parts.port or _DEFAULT_PORTS[parts.scheme]
        except (ValueError, KeyError):
            raise ValueError("should be a URL such as https://example.com/v1") from None
        if parts.scheme not in _DEFAULT_PORTS:
            raise ValueError("should start with https:// or http://")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("should have no user name, password, query or fragment")
        return cls(parts.scheme, host, port, parts.path.rstrip("/"))

    @property
    def origin(self) -> Origin:
        return self.scheme, self.host, self.port

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"
