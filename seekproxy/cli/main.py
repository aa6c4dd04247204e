"""The `seekproxy` command, and the commands that start no proxy for a tool."""

import shutil
import sys

import click

from seekproxy import ADDON
from seekproxy.cli import config_commands, history_command, options, proxy_commands
from seekproxy.cli.terminal import load_config


def _print_addon(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(ADDON)
        context.exit()


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and shutil.which(args[0]):
            ctx.fail(f"No such command {args[0]!r}. Did you mean `seekproxy run -- {args[0]}`?")
        return super().resolve_command(ctx, args)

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


for command in (proxy_commands.run, proxy_commands.serve, proxy_commands.env):
    main.add_command(command)
main.add_command(config_commands.group)
main.add_command(history_command.history)
for command in (proxy_commands.status, proxy_commands.stop):
    main.add_command(command)


@main.command()
@options.config
@options.port
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def channels(config: str | None, port: int, as_json: bool) -> None:
    """Show which requests get search, and how."""
    from seekproxy.cli import listing

    description = listing.describe(load_config(config), port)
    (listing.print_json if as_json else listing.print_tables)(description)


@main.command()
@options.config
@options.settings
@options.engines
@click.option("--model", help="Check this model only.")
@click.option("--write", is_flag=True, help="Save the ways that work better in the config file.")
@click.argument("source", required=False)
def doctor(
    config: str | None,
    settings: tuple[str, ...],
    engines: tuple[str, ...],
    model: str | None,
    write: bool,
    source: str | None,
) -> None:
    """Find out what searches today, on SOURCE or on every channel. This spends tokens."""
    from seekproxy.cli.doctor.command import examine

    sys.exit(0 if examine(config, settings, engines, source, model, write=write) else 1)
