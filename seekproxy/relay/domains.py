"""The user's domain lists. We enforce them; the search engine only gets a hint."""

import re
from urllib.parse import urlsplit

from channels.relay import RelaySettings
from channels.urls import canonical_host, in_domain

MAX_QUERY = 128
_MAX_URL = 8192

# URL parsers disagree about which host these leave a URL with.
_AMBIGUOUS = re.compile(r"^[^/]*//[^/?#]*[\\@\s]|[\x00-\x1f]")


def host_of(url: str) -> str | None:
    """None for anything but a plain http or https URL."""
    try:
        parts = urlsplit(url)
        host = canonical_host(parts.hostname or "")
    except ValueError:
        return None
    plain = parts.scheme in ("http", "https") and len(url) <= _MAX_URL
    return host if plain and not _AMBIGUOUS.search(url) else None


def allows(settings: RelaySettings, url: str) -> bool:
    host = host_of(url)
    if host is None or any(in_domain(host, domain) for domain in settings.blocked_domains):
        return False
    allowed = settings.allowed_domains
    return not allowed or any(in_domain(host, domain) for domain in allowed)


def narrowed(settings: RelaySettings, query: str) -> str:
    """Without the hint, an allow list would leave few of any query's results."""
    sites = " OR ".join(f"site:{domain}" for domain in settings.allowed_domains)
    fits = len(query) + len(sites) < MAX_QUERY
    return f"{query} {sites}" if sites and fits and "site:" not in query else query
