"""`seekproxy serve`: the proxy in the foreground."""

import dataclasses
import errno
import os
import secrets
from collections.abc import Sequence

import click
from mitmproxy import ctx

from channels.urls import BaseUrl, is_loopback
from seekproxy.cli import mitm, options, trust
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.summary import summary
from seekproxy.cli.terminal import say
from seekproxy.proxy import endurance


def serve(
    host: str, port: int, token: str, config: str | None, settings: Sequence[str], *, web: bool
) -> None:
    outer = OuterProxy.from_environment(own_port=port)
    try:
        mitm.listenable_port(host, port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno == errno.EADDRINUSE else error.strerror
        raise click.ClickException(f"{host}:{port}: {cause}; see --port and --host") from None
    setup = mitm.Setup.behind(outer, host, port, config, settings, web=web)
    trust.require_sound_authority(setup.confdir)
    new_token = "" if token else secrets.token_urlsafe(24)
    mitm.run(dataclasses.replace(setup, token=token or new_token), _Announcer(new_token))


class _Announcer:
    """Speaks to the user on standard error. The log is standard output."""

    def __init__(self, new_token: str) -> None:
        self._new_token = new_token

    def running(self) -> None:
        addresses = [address[:2] for address in ctx.master.addons.get("proxyserver").listen_addrs()]
        host, port = addresses[0] if addresses else ("127.0.0.1", options.DEFAULT_PORT)
        flags = f" --host {host}" * (host not in ("127.0.0.1", "0.0.0.0", "::"))
        flags += f" --port {port}" * (port != options.DEFAULT_PORT)
        say(f"`seekproxy env{flags}` prints the variables for a client")
        if url := mitm.web_url():
            say(f"mitmweb is at {url}")
        reachable = [address for address in addresses if not is_loopback(address[0])]
        if reachable and not ctx.options.proxyauth:
            self._explain_token(*reachable[0])

    def _explain_token(self, host: str, port: int) -> None:
        place = BaseUrl("http", "HOST" if host in ("0.0.0.0", "::") else host, port, "").authority
        token = self._new_token or "TOKEN"
        say("other machines and containers need the token, in one of these:")
        say(f"  proxy:    http://seekproxy:{token}@{place}")
        say(f"  base URL: http://{place}/{token}/<source>")
        if self._new_token:
            say("the token is new at each start; set SEEKPROXY_TOKEN to keep one of your own")

    def done(self) -> None:
        search, settings = map(ctx.master.addons.get, ("seekproxy", "seekproxy.settings"))
        if search:
            for line in (*summary(search.tally, settings.table()), *sorted(endurance.troubles)):
                say(line)
