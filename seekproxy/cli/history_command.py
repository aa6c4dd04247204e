"""`seekproxy history`: its options."""

import click

from seekproxy.cli import options

_RECENT = 20


@click.command()
@options.config
@click.argument("word", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing searches as replies end.")
@click.option(
    "--last",
    "-n",
    type=click.IntRange(0),
    metavar="N",
    help=f"List the last N replies. Default: {_RECENT}, and all with --json.",
)
@click.option("--clear", is_flag=True, help="Delete the whole history.")
def history(
    config: str | None,
    word: tuple[str, ...],
    as_json: bool,
    follow: bool,
    last: int | None,
    clear: bool,
) -> None:
    """List recent searches, of all runs, or those that mention every WORD.

    `seekproxy config set saveSearches false` stops the saving.
    """
    from seekproxy.cli import history_listing

    if not clear:
        last = _RECENT if last is None and not as_json else last
        history_listing.show(config, word, last, as_json=as_json, follow=follow)
    elif word or follow or as_json or last is not None:
        raise click.UsageError("--clear deletes everything, so it takes no WORD and no options")
    else:
        history_listing.clear()
