"""Running mitmdump or mitmweb with the addon, in this process."""

import os
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seekproxy import ADDON, trust
from seekproxy.outer_proxy import OuterProxy


@dataclass(frozen=True)
class Setup:
    host: str
    port: int
    web: bool
    options: list[str] = field(repr=False)
    """As `name=value`. One may hold a password, so they never stand on a command line."""
    mode: str

    @property
    def confdir(self) -> Path:
        named = dict(option.partition("=")[::2] for option in self.options).get("confdir")
        return Path(named) if named else trust.DEFAULT_CONFDIR


def options(config: str | None, outer: OuterProxy, settings: Sequence[str]) -> list[str]:
    """Ours, but for those that the user has set."""
    ours = {
        "seekproxy_config": config and Path(config).expanduser().absolute(),
        "ssl_verify_upstream_trusted_ca": trust.upstream_roots(),
        "ssl_verify_upstream_trusted_confdir": ssl.get_default_verify_paths().capath,
        "upstream_auth": outer.credentials,
        "seekproxy_chain_http": str(outer.carries_http).lower(),
    }
    theirs = {setting.partition("=")[0] for setting in settings}
    return [
        f"scripts={ADDON}",
        *(f"{name}={value}" for name, value in ours.items() if value and name not in theirs),
        *(f"seekproxy_no_proxy={entry}" for entry in outer.no_proxy),
        *settings,
    ]


def run(setup: Setup, *addons: object) -> None:
    from mitmproxy.tools import cmdline, main

    trust.authority(setup.confdir)
    for name in ("HTTPS_PROXY", "https_proxy"):
        # It is in `setup.mode` by now, and the addon would warn that it is being ignored.
        os.environ.pop(name, None)
    arguments = ["--mode", setup.mode, "--listen-host", setup.host, "-p", str(setup.port)]
    arguments += (word for option in setup.options for word in ("--set", option))
    base: Any
    if setup.web:
        from mitmproxy.tools.web.master import WebMaster as base

        if not any(option.startswith("web_port=") for option in setup.options):
            arguments += ["--set", f"web_port={_free_port()}"]
    else:
        from mitmproxy.tools.dump import DumpMaster as base

    class Master(base):  # type: ignore[misc]
        def __init__(self, mitmproxy_options: object) -> None:
            super().__init__(mitmproxy_options)
            self.addons.add(*addons)

    parser = cmdline.mitmweb if setup.web else cmdline.mitmdump
    main.run(Master, parser, arguments)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    return port
