"""The options that several commands take."""

import click

from channels.relay import ENGINE_WORDS

DEFAULT_PORT = 8080

config = click.option(
    "--config",
    metavar="FILE",
    help="The config file. Default: $SEEKPROXY_CONFIG, else the one that `channels` names.",
)
engines = click.option(
    "--engine",
    "engines",
    type=click.Choice(ENGINE_WORDS, case_sensitive=False),
    multiple=True,
    help="A search engine for the relay, in place of the config's. Repeat it for several, in "
    "order. Queries go to that engine; `free` is keyless Tavily, Parallel and Exa.",
)
web = click.option("--web", is_flag=True, help="Show the traffic in mitmweb.")
settings = click.option(
    "--set", "settings", metavar="OPTION=VALUE", multiple=True, help="Set a mitmproxy option."
)
host = click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address of `seekproxy serve`. Beyond loopback, clients need the token.",
)
token = click.option(
    "--token",
    envvar="SEEKPROXY_TOKEN",
    show_envvar=True,
    default="",
    help="The token of `seekproxy serve`. Prefer the variable, which other users cannot see.",
)
port = click.option(
    "--port",
    "-p",
    type=click.IntRange(1, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="The port of `seekproxy serve`.",
)


def as_settings(settings: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    """`--engine` is short for a `--set`."""
    return *settings, *(f"seekproxy_engines={name}" for name in names)
