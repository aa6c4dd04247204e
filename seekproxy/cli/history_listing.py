"""`seekproxy history`: what it prints."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import click
import msgspec

from markers.lines import one_line
from markers.wording import counted, tokens
from seekproxy.cli.terminal import load_config, say
from seekproxy.searches.entry import Call, Entry, Link
from seekproxy.searches.file import HistoryFile, HistoryReader

_POLL_SECONDS = 0.25
_PAGES_SHOWN = 3


def clear() -> None:
    # A listing need not wait for psutil, which this imports.
    from seekproxy.cli.running import log_folder

    HistoryFile().clear()
    say("the search history is empty now")
    if any((logs := log_folder()).glob("*.log")):
        say(f"the logs of earlier runs may still hold their queries; they are in {logs}")


def show(
    config: str | None, words: Sequence[str], last: int | None, *, as_json: bool, follow: bool
) -> None:
    file = HistoryFile()
    reader = HistoryReader(file)

    def new_entries() -> list[Entry]:
        return [entry for entry in reader.read_new() if all(map(entry.mentions, words))]

    def print_all(entries: list[Entry]) -> None:
        for entry in entries:
            # ASCII, so that no control character from a page reaches a terminal.
            click.echo(json.dumps(msgspec.to_builtins(entry)) if as_json else _text(entry, words))

    entries = new_entries()
    hidden = 0 if last is None else max(len(entries) - last, 0)
    print_all(entries[hidden:])
    if hidden:
        say(f"{hidden} earlier not shown; `-n {len(entries)}` lists all")
    elif not entries:
        say(f"no {'such ' if words else ''}searches in {file.current}")
    if reader.of_other_versions:
        say(f"{reader.of_other_versions} not shown, which another version of seekproxy wrote")
    if not load_config(config).table.save_searches:
        say("no new searches are saved while the config's saveSearches is off or in doubt")
    with suppress(KeyboardInterrupt):
        while follow:
            time.sleep(_POLL_SECONDS)
            print_all(new_entries())


def _text(entry: Entry, words: Sequence[str]) -> str:
    when = f"{entry.time.astimezone():%Y-%m-%d %H:%M:%S}"
    facts = [when, f"{entry.model} on {entry.source}", entry.way]
    if billed := entry.billed:
        facts.append(f"tokens {tokens(billed.input, billed.cached, billed.output)}")
    if entry.paid_calls:
        facts.append(counted(entry.paid_calls, "paid call"))
    heading = click.style(one_line("  ".join(filter(None, facts))), bold=True)
    lines = (" " * indent + one_line(line, 1000) for indent, line in _details(entry, words))
    return "\n".join((heading, *lines))


def _details(entry: Entry, words: Sequence[str]) -> Iterator[tuple[int, str]]:
    for call in entry.calls:
        yield 2, _call(call)
        for rank, link in enumerate(call.results):
            page = _page(link)
            if rank < _PAGES_SHOWN or any(word.casefold() in page.casefold() for word in words):
                yield 4, page
    yield from ((2, f"cited: {_page(link)}") for link in entry.cited)
    if entry.error:
        yield 2, f"error: {entry.error}"


def _call(call: Call) -> str:
    facts = (
        call.failure and f"failed: {call.failure}",
        counted(call.found, "result") if call.found else None,
        call.engine,
        None if call.seconds is None else f"{call.seconds:.1f} s",
    )
    known = ", ".join(filter(None, facts))
    return f"{call.kind}: {' | '.join(call.terms)}" + (f"  ({known})" if known else "")


def _page(link: Link) -> str:
    return f"{link.title} | {link.url}" if link.title else link.url
