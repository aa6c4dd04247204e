"""Running mitmdump or mitmweb with the addon, in this process."""

import logging
import os
import secrets
import signal
import socket
import ssl
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import click

from channels.urls import BaseUrl
from seekproxy import ADDON
from seekproxy.cli import trust
from seekproxy.cli.outer_proxy import OuterProxy, Socks

if TYPE_CHECKING:
    from mitmproxy.master import Master


@dataclass(frozen=True)
class Setup:
    host: str
    port: int
    web: bool
    options: list[str] = field(repr=False)
    """As `name=value`. One may hold a password, so they never stand on a command line."""
    mode: str
    socks: Sequence[Any] | None = field(default=None, repr=False)
    """The members of a `Socks`, which then decides the mode."""
    token: str = field(default="", repr=False)

    @classmethod
    def behind(
        cls,
        outer: OuterProxy,
        host: str,
        port: int,
        config: str | None,
        settings: Sequence[str],
        *,
        web: bool,
    ) -> Self:
        address = outer.address
        mode = f"upstream:{address}" if isinstance(address, BaseUrl) else "regular"
        socks = list(address) if isinstance(address, Socks) else None
        return cls(host, port, web, _options(config, outer, settings), mode, socks)

    @property
    def confdir(self) -> Path:
        return confdir(self.options)


def all_named(settings: Sequence[str], name: str) -> list[str]:
    pairs = (setting.partition("=") for setting in settings)
    return [value for found, _, value in pairs if found == name]


def named(settings: Sequence[str], name: str) -> str | None:
    return next(reversed(all_named(settings, name)), None)


def confdir(settings: Sequence[str]) -> Path:
    return Path(named(settings, "confdir") or trust.DEFAULT_CONFDIR)


def _options(config: str | None, outer: OuterProxy, settings: Sequence[str]) -> list[str]:
    """Ours, but for those that the user has set."""
    ours = {
        "seekproxy_config": config and Path(config).expanduser().absolute(),
        "ssl_verify_upstream_trusted_ca": trust.upstream_roots(),
        "ssl_verify_upstream_trusted_confdir": ssl.get_default_verify_paths().capath,
        "upstream_auth": outer.credentials,
        "seekproxy_chain_http": str(outer.carries_http).lower(),
    }
    wanted = {name: value for name, value in ours.items() if named(settings, name) is None}
    return [
        f"scripts={ADDON}",
        *(f"{name}={value}" for name, value in wanted.items() if value),
        *(f"seekproxy_no_proxy={entry}" for entry in outer.no_proxy),
        *settings,
    ]


def run(setup: Setup, *addons: object) -> None:
    # The launcher imports this module too, and has no use for these.
    import asyncio

    from seekproxy.proxy import access, endurance

    endurance.survive_a_full_disk()
    trust.authority(setup.confdir)
    if setup.token:
        os.environ[access.TOKEN_VARIABLE] = setup.token
    try:
        # Whatever a `--set` makes us listen on, we are never open to other machines.
        os.environ[access.TOKEN_VARIABLE] = access.given_token() or secrets.token_urlsafe()
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    for name in ("HTTPS_PROXY", "https_proxy"):
        # It is in `setup.mode` by now, and the addon would warn that it is being ignored.
        os.environ.pop(name, None)
    asyncio.run(_run_master(setup, addons))


async def _run_master(setup: Setup, addons: Sequence[object]) -> None:
    """mitmproxy's `main` would read its config.yaml, which can unload us or drop TLS checks."""
    import asyncio

    from mitmproxy import exceptions, master
    from mitmproxy.options import Options

    logging.getLogger().setLevel(logging.DEBUG)
    for talkative in ("asyncio", "filelock", "hpack", "quic", "tornado"):
        logging.getLogger(talkative).setLevel(logging.WARNING)
    mode = setup.mode
    if setup.socks:
        from seekproxy.cli.socks import start_adapter

        adapter = await start_adapter(Socks(*setup.socks))
        mode = f"upstream:http://127.0.0.1:{adapter.sockets[0].getsockname()[1]}"
    specs = [f"mode={mode}", f"listen_host={setup.host}", f"listen_port={setup.port}"]
    proxy: master.Master
    if setup.web:
        from seekproxy.cli.web_token import web_master

        proxy = web_master()(Options())
        for module in ("master", "webaddons"):
            logging.getLogger(f"mitmproxy.tools.web.{module}").addFilter(_has_no_web_token)
        if not named(setup.options, "web_port"):
            specs.append(f"web_port={listenable_port('127.0.0.1', 0)}")
    else:
        from mitmproxy.tools.dump import DumpMaster

        proxy = DumpMaster(Options())
    proxy.addons.add(_NoUnknownOptions(proxy), *addons)
    try:
        proxy.options.set(*specs, *setup.options, defer=True)
    except exceptions.OptionsError as error:
        raise click.ClickException(str(error)) from None
    for number in (signal.SIGINT, signal.SIGTERM):
        if sys.platform == "win32":
            signal.signal(number, lambda *_: proxy.shutdown())
        else:
            asyncio.get_running_loop().add_signal_handler(number, proxy.shutdown)
    await proxy.run()


def _has_no_web_token(record: logging.LogRecord) -> bool:
    return "/?token=" not in record.getMessage()


def web_url() -> str | None:
    """That of the mitmweb in this process, with its token."""
    from mitmproxy import ctx

    return getattr(ctx.master, "web_url", None)


class _NoUnknownOptions:
    def __init__(self, proxy: "Master") -> None:
        self._proxy = proxy

    def running(self) -> None:
        if unknown := self._proxy.options.deferred:
            sys.exit(f"Error: no such option for --set: {', '.join(unknown)}")


def listenable_port(host: str, port: int) -> int:
    """The port, or for 0 a free one. Raises OSError if it is taken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as probe:
        return int(probe.getsockname()[1])
