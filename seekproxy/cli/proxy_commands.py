"""The commands around a proxy. Each imports what it needs, so that `run` starts quickly."""

import socket
import sys
from pathlib import Path

import click

from channels.urls import BaseUrl, is_loopback
from seekproxy.cli import environment, mitm, options, trust
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.terminal import load_config, say

_KNOCK_SECONDS = 2


@click.command(context_settings={"allow_interspersed_args": False})
@options.config
@options.engines
@options.web
@options.settings
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(
    config: str | None,
    engines: tuple[str, ...],
    web: bool,
    settings: tuple[str, ...],
    command: tuple[str, ...],
) -> None:
    """Run COMMAND with search, through a proxy of its own."""
    from seekproxy.cli import launcher

    settings = options.as_settings(settings, engines)
    config = config or mitm.named(settings, "seekproxy_config")
    sys.exit(launcher.run(list(command), config, settings, web=web))


@click.command()
@options.config
@options.engines
@options.web
@options.settings
@options.port
@options.host
@options.token
def serve(
    config: str | None,
    engines: tuple[str, ...],
    web: bool,
    settings: tuple[str, ...],
    port: int,
    host: str,
    token: str,
) -> None:
    """Run the proxy until it is stopped. `env` prints what its clients need."""
    from seekproxy.cli import serving

    settings = options.as_settings(settings, engines)
    serving.serve(host.strip("[]"), port, token.strip(), config, settings, web=web)


@click.command()
@options.config
@options.port
@options.host
@options.token
@click.option(
    "--shell",
    type=click.Choice(list(environment.SHELLS), case_sensitive=False),
    default="powershell" if sys.platform == "win32" else "sh",
    show_default=True,
)
@click.option(
    "--confdir",
    type=click.Path(path_type=Path),
    default=trust.DEFAULT_CONFDIR,
    help="mitmproxy's folder, if `serve` was given another.",
)
@click.option(
    "--ca",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For a `serve` on another machine, a copy of its mitmproxy-ca-cert.pem.",
)
def env(
    config: str | None, port: int, host: str, token: str, shell: str, confdir: Path, ca: Path | None
) -> None:
    """Print the variables that lead a shell's programs through `serve`.

    \b
    sh, bash, zsh:  eval "$(seekproxy env)"
    fish:           seekproxy env --shell fish | source
    PowerShell:     seekproxy env --shell powershell | Invoke-Expression
    """
    table = load_config(config).table
    outer = OuterProxy.from_environment(own_port=port)
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host.strip("[]")
    place = BaseUrl("http", host, port, "").authority
    try:
        socket.create_connection((host, port), _KNOCK_SECONDS).close()
    except OSError:
        say(f"warning: nothing listens at {place}; requests will fail until `seekproxy serve` does")
    if not ca:
        trust.require_sound_authority(confdir)
    if not (is_loopback(host) or token.strip()):
        say(f"warning: {place} will ask for its token; see --token")
    user = f"seekproxy:{token.strip()}@" if token.strip() and not is_loopback(host) else ""
    certificate = ca or trust.authority(confdir)
    url = f"http://{user}{place}"
    variables = environment.for_client(url, certificate, table, outer.printable())
    click.echo("\n".join(environment.SHELLS[shell](*variable) for variable in variables.items()))


@click.command()
def status() -> None:
    """List the proxies that `run` has started, with their logs and mitmweb URLs."""
    from seekproxy.cli import running

    click.echo("\n".join(running.describe_all()))


@click.command()
def stop() -> None:
    """End the proxies that outlived their `run` for the sake of a background process."""
    from seekproxy.cli import running

    for line in running.stop_lingering():
        say(line)
