"""Messages on standard error, since standard output belongs to a tool or a script."""

import click

from channels.config import ConfigFile
from markers.lines import one_line


def say(message: str) -> None:
    click.echo(f"seekproxy: {one_line(message, 2000)}", err=True)


def load_config(path: str | None) -> ConfigFile:
    file = ConfigFile(path)
    file.refresh()
    say_warnings(file)
    return file


def say_warnings(file: ConfigFile) -> None:
    for warning in file.warnings:
        say(f"warning: {warning}")
