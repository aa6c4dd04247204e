"""What `run` says when its tool has ended, and `serve` when it stops."""

from collections.abc import Iterator

from channels.builtin import source_at
from channels.table import Table
from markers.wording import counted, tokens
from seekproxy.proxy.tally import Tally

_MOST_LISTED = 5


def summary(tally: Tally | None, table: Table) -> Iterator[str]:
    if tally is None:
        yield "the proxy stopped before the tool did; its log may say why"
        return
    if tally.requests:
        yield from _totals(tally)
        yield from _troubles(tally)
    else:
        yield "no request came through on a channel, so nothing was searched"
    if not tally.offered and any(reason.startswith("the model ") for reason in tally.skips):
        yield "choose a model that gets search; `seekproxy channels` lists them"
    if tally.distrusted_for:
        hosts = ", ".join(tally.distrusted_for)
        yield f"a client rejected our certificate for {hosts}; it may have CA settings of its own"
    elif not tally.requests:
        if tally.other_hosts:
            yield f"the tool talked to: {', '.join(_commonest(tally.other_hosts))}"
        else:
            yield "the tool made no request, ignores HTTPS_PROXY, or uses a background process"
        hosts = ", ".join(dict.fromkeys(host for _, host, _ in table.origins)) or "no host"
        yield f"channels are on: {hosts} (`seekproxy config add --help` shows how to add one)"
    yield from _sources_to_add(tally, table)
    if _an_engine_would_help(tally, table):
        yield (
            "no search was seen, and no way in use is known to be reliable: try `--engine free`, "
            "which sends the queries to Tavily, Parallel or Exa"
        )


def _sources_to_add(tally: Tally, table: Table) -> Iterator[str]:
    """Advice for each known source that the tool talked to while it was off."""
    hosts = {source_at(host): host for host in tally.other_hosts}
    for source, host in hosts.items():
        if source and source not in table.sources:
            yield f"search is off on {host}; `seekproxy config add {source}` turns it on"


def _totals(tally: Tally) -> Iterator[str]:
    requests = counted(tally.requests, "request")
    parts = [f"{requests} ({tally.offered} offered search, {tally.searched} searched)"]
    parts.append(counted(tally.searches, "search", "searches"))
    if tally.pages:
        parts.append(counted(tally.pages, "page read"))
    if tally.paid_calls:
        parts.append(counted(tally.paid_calls, "paid call"))
    yield ", ".join(parts)
    if tally.input_tokens or tally.output_tokens:
        billed = tokens(tally.input_tokens, tally.cached_tokens, tally.output_tokens)
        yield f"tokens as billed: {billed}"


def _troubles(tally: Tally) -> Iterator[str]:
    yield from _listed(tally.doubtful_ways, "offered search in a way that may not work:")
    yield from _listed(tally.unavailable_ways, "passed over:")
    yield from _listed(tally.refusals, "refused:")
    yield from _listed(tally.skips, "skipped:")
    yield from _listed(tally.errors, "failed:")
    yield from _listed(tally.failed_calls, "of the model's web calls failed:")


def _listed(counts: dict[str, int], what: str) -> Iterator[str]:
    commonest = _commonest(counts)
    yield from (f"{count} {what} {kind}" for kind, count in commonest.items())
    if others := sum(counts.values()) - sum(commonest.values()):
        yield f"{others} more {what} see the log"


def _commonest(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: -pair[1])[:_MOST_LISTED])


def _an_engine_would_help(tally: Tally, table: Table) -> bool:
    only_doubtful = sum(tally.doubtful_ways.values()) == tally.offered
    # The relay joins no channel whose way is pinned.
    unpinned = any(c.source in tally.doubtful_sources and not c.search for c in table.channels)
    no_engines = table.relay is not None and not table.relay.engines
    return only_doubtful and not tally.searched and unpinned and no_engines
