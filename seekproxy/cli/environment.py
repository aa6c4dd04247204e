"""The variables that lead a client through the proxy."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from channels.table import Table
from channels.urls import BaseUrl, is_loopback
from seekproxy.cli import trust
from seekproxy.cli.outer_proxy import OUR_URL, SAVED, OuterProxy
from seekproxy.proxy.no_proxy import covers

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_UNDERSTOOD_BY_ALL = re.compile(r"(\w+://)?[\w.*/-]+(:\d+)?|[0-9a-fA-F.]*(:[0-9a-fA-F.]*){2,}")


def for_client(
    url: str, certificate: Path, table: Table, outer: OuterProxy, *, every_host: bool = False
) -> dict[str, str]:
    proxies = {"HTTPS_PROXY": url, "NO_PROXY": _no_proxy(table, outer)}
    if not outer.http_has_its_own:
        proxies["HTTP_PROXY"] = url
    # httpx fails on a SOCKS URL here even if it has no use for it.
    if "ALL_PROXY" in outer.variables and "HTTP_PROXY" in {*proxies, *outer.variables}:
        proxies["ALL_PROXY"] = url
    decrypted = [str(BaseUrl(*origin, path="")) for origin in table.origins if origin[0] == "https"]
    if sys.platform != "win32":
        proxies |= {name.lower(): value for name, value in proxies.items()}
    return {
        **proxies,
        # Without this, Node's fetch ignores the proxy and says nothing.
        "NODE_USE_ENV_PROXY": "1",
        OUR_URL: url,
        SAVED: json.dumps(outer.variables),
        **trust.client_variables(certificate, None if every_host else decrypted),
    }


def _no_proxy(table: Table, outer: OuterProxy) -> str:
    """The entries that neither take search away nor crash a client. The proxy honours the rest."""
    ours = [(host, port) for _, host, port in table.origins]
    ours += [(name, port) for host, port in ours if is_loopback(host) for name in _LOOPBACK]

    def takes_search_away(entry: str) -> bool:
        name = entry.lower().partition(":")[0]
        return any(covers(entry, host, port) or fnmatchcase(name, host) for host, port in ours)

    entries = dict.fromkeys(re.sub(r"^\[(.*)\]$", r"\1", e) for e in outer.no_proxy + _LOOPBACK)
    return ",".join(
        e for e in entries if _UNDERSTOOD_BY_ALL.fullmatch(e) and not takes_search_away(e)
    )


def _for_fish(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"set -gx {name} '{escaped}';"


def _for_powershell(name: str, value: str) -> str:
    escaped = value.replace("'", "''")
    return f"$env:{name} = '{escaped}'"


SHELLS: Mapping[str, Callable[[str, str], str]] = {
    "sh": lambda name, value: f"export {name}={shlex.quote(value)}",
    "fish": _for_fish,
    "powershell": _for_powershell,
}
