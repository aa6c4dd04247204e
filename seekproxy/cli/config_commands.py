"""`seekproxy config`: changes to the config file without an editor."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from channels.config import ConfigFile
from seekproxy.cli import options
from seekproxy.cli.terminal import load_config, say

if TYPE_CHECKING:
    from channels.editing import Draft


@click.group("config")
@options.config
def group(config: str | None) -> None:
    """Find or change the config file. A running proxy follows with its next request."""


def _named(config: str | None) -> str | None:
    """`--config` may stand before the subcommand or after it."""
    parent = click.get_current_context().parent
    return config or (parent.params["config"] if parent else None)


@contextmanager
def _changing(config: str | None) -> Iterator["Draft"]:
    from channels.editing import editing

    named = _named(config)
    path = ConfigFile(named).path
    try:
        with editing(path) as draft:
            original = draft.text
            yield draft
    except (ValueError, RecursionError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise click.ClickException(f"{path} was not changed: {cause}") from None
    if draft.text == original:
        say(f"nothing to change in {path}")
    else:
        say(f"saved {path}")
        load_config(named)


@group.command()
@options.config
def path(config: str | None) -> None:
    """Print the config file's path. The file need not exist."""
    click.echo(ConfigFile(_named(config)).path)


@group.command("set")
@options.config
@click.argument("key")
@click.argument("value", nargs=-1, required=True)
def set_key(config: str | None, key: str, value: tuple[str, ...]) -> None:
    """Set KEY to VALUE. The value null brings back the default.

    \b
    seekproxy config set sources answer           on every channel
    seekproxy config set deepseek.markers false   on one source
    seekproxy config set relay.engines exa free   a list, which may also be JSON
    seekproxy config set saveSearches false       keep no search history
    """
    from channels.assignment import Assignment

    with _changing(config) as draft:
        assignment = Assignment.parse(key, " ".join(value))
        assignment.apply(draft)
    if assignment.section == "defaults" and (own := draft.sources_that_set(assignment.key)):
        say(f"these keep a value of their own for {assignment.key}: {', '.join(own)}")


@group.command()
@options.config
@click.argument("source")
@click.option("--base-url", metavar="URL", help="Where it is. A source of your own needs this.")
@click.option("--model", "models", metavar="ID", multiple=True, help="An id or a glob. Repeatable.")
@click.option("--search", metavar="WAY", help="Pin one way of searching.")
@click.option("--api-key-env", metavar="NAME", help="The variable that holds its key, for doctor.")
def add(
    config: str | None,
    source: str,
    base_url: str | None,
    models: tuple[str, ...],
    search: str | None,
    api_key_env: str | None,
) -> None:
    """Turn on a known SOURCE, or add one of your own. The other sources stay.

    \b
    seekproxy config add my-gateway --base-url https://example.com/v1
    """
    settings = {
        "baseUrl": base_url,
        "modelIds": " ".join(models).replace(",", " ").split() or None,
        "search": search,
        "apiKeyEnv": api_key_env,
    }
    with _changing(config) as draft:
        given = {key: value for key, value in settings.items() if value is not None}
        draft.add_source(source.strip().lower(), given)


@group.command()
@options.config
@click.argument("source")
def remove(config: str | None, source: str) -> None:
    """Take out every channel of SOURCE, which may be a built-in one."""
    with _changing(config) as draft:
        draft.remove_source(source.strip().lower())
