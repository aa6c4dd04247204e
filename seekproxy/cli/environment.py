"""The variables that lead a client through the proxy."""

import json
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from channels.table import Table
from channels.urls import is_loopback
from seekproxy.cli import trust
from seekproxy.cli.outer_proxy import OUR_URL, SAVED, OuterProxy
from seekproxy.proxy.no_proxy import covers

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def for_client(port: int, certificate: Path, table: Table, outer: OuterProxy) -> dict[str, str]:
    url = f"http://127.0.0.1:{port}"
    proxies = {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": _no_proxy(table, outer)}
    if outer.http_has_its_own:
        del proxies["HTTP_PROXY"]
    if sys.platform != "win32":
        proxies |= {name.lower(): value for name, value in proxies.items()}
    return {
        **proxies,
        # Without this, Node's fetch ignores the proxy and says nothing.
        "NODE_USE_ENV_PROXY": "1",
        OUR_URL: url,
        SAVED: json.dumps(outer.variables),
        **trust.client_variables(certificate),
    }


def _no_proxy(table: Table, outer: OuterProxy) -> str:
    """An entry that covers a channel would take search away. The proxy honours it instead."""
    ours = [(host, port) for _, host, port in table.origins]
    ours += [(name, port) for host, port in ours if is_loopback(host) for name in _LOOPBACK]
    entries = dict.fromkeys(outer.no_proxy + _LOOPBACK)
    return ",".join(entry for entry in entries if not any(covers(entry, *place) for place in ours))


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
