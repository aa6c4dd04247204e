"""The options that several commands take."""

import click

DEFAULT_PORT = 8080

config = click.option(
    "--config",
    metavar="FILE",
    help="The config file. Default: $SEEKPROXY_CONFIG, else the one that `channels` names.",
)
web = click.option("--web", is_flag=True, help="Show the traffic in mitmweb.")
settings = click.option(
    "--set", "settings", metavar="OPTION=VALUE", multiple=True, help="Set a mitmproxy option."
)
port = click.option(
    "--port",
    "-p",
    type=click.IntRange(1, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="The port of `seekproxy serve`.",
)
