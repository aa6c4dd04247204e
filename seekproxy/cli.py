"""The commands and their options. Each imports what it needs, so that `run` starts quickly."""

import errno
import os
import sys
from pathlib import Path

import click

from seekproxy import ADDON, environment, mitm, trust
from seekproxy.outer_proxy import OuterProxy
from seekproxy.terminal import load_config

_DEFAULT_PORT = 8080

_config = click.option(
    "--config",
    metavar="FILE",
    help="The config file. Default: $SEEKPROXY_CONFIG, else the one that `channels` names.",
)
_web = click.option("--web", is_flag=True, help="Show the traffic in mitmweb.")
_settings = click.option(
    "--set", "settings", metavar="OPTION=VALUE", multiple=True, help="Set a mitmproxy option."
)
_port = click.option(
    "--port",
    "-p",
    type=click.IntRange(1, 65535),
    default=_DEFAULT_PORT,
    show_default=True,
    help="The port of `seekproxy serve`.",
)


def _print_addon(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(ADDON)
        context.exit()


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="seekproxy")
@click.option(
    "--addon",
    is_flag=True,
    expose_value=False,
    callback=_print_addon,
    help="Print the path of addon.py, for `mitmdump -s`, and exit.",
)
def main() -> None:
    """Server-side web search for any tool that talks to DeepSeek.

    Start with: seekproxy run -- pi
    """


@main.command(context_settings={"allow_interspersed_args": False})
@_config
@_web
@_settings
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(config: str | None, web: bool, settings: tuple[str, ...], command: tuple[str, ...]) -> None:
    """Run COMMAND with search, through a proxy of its own."""
    from seekproxy import launcher

    config = config or mitm.named(settings, "seekproxy_config")
    sys.exit(launcher.run(list(command), config, settings, web=web))


@main.command()
@_config
@_web
@_settings
@_port
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def serve(config: str | None, web: bool, settings: tuple[str, ...], port: int, host: str) -> None:
    """Run the proxy until it is stopped. `env` prints what its clients need."""
    outer = OuterProxy.from_environment(own_port=port)
    try:
        mitm.listenable_port(host, port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno == errno.EADDRINUSE else error.strerror
        raise click.ClickException(f"{host}:{port}: {cause}; see --port and --host") from None
    flag = f" --port {port}" if port != _DEFAULT_PORT else ""
    click.echo(f"seekproxy: `seekproxy env{flag}` prints the variables for a client", err=True)
    mitm.run(mitm.Setup(host, port, web, mitm.options(config, outer, settings), outer.mode))


@main.command()
@_config
@_port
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


@main.command()
@_config
@_port
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def channels(config: str | None, port: int, as_json: bool) -> None:
    """Show which requests get search, and how."""
    from seekproxy import listing

    description = listing.describe(load_config(config), port)
    (listing.print_json if as_json else listing.print_tables)(description)


@main.command()
@_config
@_settings
@click.option("--model", help="Check this model only.")
@click.argument("source", required=False)
def doctor(
    config: str | None, settings: tuple[str, ...], model: str | None, source: str | None
) -> None:
    """Find out what searches today, on SOURCE or on every channel. This spends tokens."""
    from seekproxy.doctor import examine

    sys.exit(0 if examine(config, settings, source, model) else 1)
