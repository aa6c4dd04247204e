"""The commands around a proxy. Each imports what it needs, so that `run` starts quickly."""

import errno
import os
import sys
from pathlib import Path

import click

from seekproxy.cli import environment, mitm, options, trust
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.terminal import load_config, say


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
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def serve(
    config: str | None,
    engines: tuple[str, ...],
    web: bool,
    settings: tuple[str, ...],
    port: int,
    host: str,
) -> None:
    """Run the proxy until it is stopped. `env` prints what its clients need."""
    settings = options.as_settings(settings, engines)
    outer = OuterProxy.from_environment(own_port=port)
    try:
        mitm.listenable_port(host, port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno == errno.EADDRINUSE else error.strerror
        raise click.ClickException(f"{host}:{port}: {cause}; see --port and --host") from None
    flag = f" --port {port}" if port != options.DEFAULT_PORT else ""
    click.echo(f"seekproxy: `seekproxy env{flag}` prints the variables for a client", err=True)
    mitm.run(mitm.Setup(host, port, web, mitm.options(config, outer, settings), outer.mode))


@click.command()
@options.config
@options.port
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
def env(config: str | None, port: int, shell: str, confdir: Path) -> None:
    """Print the variables that lead a shell's programs through `serve`.

    \b
    sh, bash, zsh:  eval "$(seekproxy env)"
    fish:           seekproxy env --shell fish | source
    PowerShell:     seekproxy env --shell powershell | Invoke-Expression
    """
    table = load_config(config).table
    outer = OuterProxy.from_environment(own_port=port)
    variables = environment.for_client(port, trust.authority(confdir), table, outer.printable())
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
