"""The user's and the client's domain lists. We enforce them; the search engine only gets a hint."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from urllib.parse import unquote, urlsplit

from channels.relay import RelaySettings
from channels.urls import canonical_host, in_domain
from seekproxy.relay.accounts import Limits

_MAX_URL = 8192

# URL parsers disagree about which host these leave a URL with.
_AMBIGUOUS = re.compile(r"^[^/]*//[^/?#]*[\\@\s]|[\x00-\x1f]")
_BEFORE_THE_DOMAIN = re.compile(r"^(?:\w+://)?(?:\*?\.)?")


def host_of(url: str) -> str | None:
    """None for anything but a plain http or https URL."""
    try:
        parts = urlsplit(url)
        host = canonical_host(parts.hostname or "")
    except ValueError:
        return None
    plain = parts.scheme in ("http", "https") and len(url) <= _MAX_URL
    return host if plain and not _AMBIGUOUS.search(url) else None


def page_id(url: str) -> tuple[str, ...]:
    """The same for the spellings of one page's address. The URL must have a `host_of`."""
    parts = urlsplit(url)
    # Some sites choose the page by a fragment such as `#/guide`.
    route = parts.fragment if parts.fragment.startswith(("/", "!")) else ""
    return parts.netloc.lower(), parts.path.rstrip("/"), parts.query, route


@dataclass(frozen=True)
class _Site:
    domain: str
    path: str = ""
    """Empty, or the start of the paths that are meant, in which `*` stands for anything."""

    def has(self, host: str, path: str) -> bool:
        pattern = re.sub(r"[\[?]", r"[\g<0>]", self.path) if self.path else ""
        return in_domain(host, self.domain) and fnmatchcase(f"{path}/", f"{pattern}/*")


def _plain_path(path: str) -> str:
    """As a lenient server would read it."""
    path = unquote(path).replace("\\", "/").lower()
    return posixpath.normpath(f"/{path.lstrip('/')}").rstrip("/")


def _sites(entries: Iterable[str]) -> list[_Site]:
    """An entry that names no host matches nothing."""
    sites = []
    for entry in entries:
        with suppress(ValueError):
            parts = urlsplit("//" + _BEFORE_THE_DOMAIN.sub("", entry.strip()))
            sites.append(_Site(canonical_host(parts.hostname or ""), _plain_path(parts.path)))
    return sites


class DomainLists:
    """A URL must be on every allow list that there is, and on no block list."""

    def __init__(self, *owners: RelaySettings | Limits) -> None:
        self._blocked = _sites(entry for owner in owners for entry in owner.blocked_domains)
        self._allow_lists = [
            _sites(owner.allowed_domains)
            for owner in owners
            if any(entry.strip() for entry in owner.allowed_domains)
        ]

    def allows(self, url: str) -> bool:
        if (host := host_of(url)) is None:
            return False
        path = _plain_path(urlsplit(url).path)
        return not any(site.has(host, path) for site in self._blocked) and all(
            any(site.has(host, path) for site in sites) for sites in self._allow_lists
        )

    @cached_property
    def blocked(self) -> tuple[str, ...]:
        """The domains that are blocked as a whole."""
        return tuple(dict.fromkeys(site.domain for site in self._blocked if not site.path))

    @cached_property
    def allowed(self) -> tuple[str, ...] | None:
        """The domains in which something is allowed, which may be none. None without a list."""
        if not self._allow_lists:
            return None
        lists = [[site.domain for site in sites] for sites in self._allow_lists]
        return tuple(
            domain
            for domain in dict.fromkeys(chain(*lists))
            if all(_within(domain, domains) for domains in lists)
            and not _within(domain, self.blocked)
        )


def _within(host: str, domains: Iterable[str]) -> bool:
    return any(in_domain(host, domain) for domain in domains)
