"""What `seekproxy run` says when its tool has ended."""

from collections.abc import Iterator

from channels.table import Table
from seekproxy.proxy.tally import Tally

_MOST_LISTED = 5


def summary(tally: Tally | None, table: Table) -> Iterator[str]:
    if tally is None:
        yield "the proxy stopped before the tool did; its log may say why"
        return
    if tally.requests:
        yield _totals(tally)
        yield from (f"{count} skipped: {reason}" for reason, count in _commonest(tally.skips))
        yield from (f"{count} failed: {error}" for error, count in _commonest(tally.errors))
    else:
        yield "no request came through on a channel, so nothing was searched"
    if tally.distrusted_for:
        hosts = ", ".join(tally.distrusted_for)
        yield f"a client rejected our certificate for {hosts}; it may have CA settings of its own"
    elif not tally.requests:
        if tally.other_hosts:
            yield f"the tool talked to: {', '.join(h for h, _ in _commonest(tally.other_hosts))}"
        else:
            yield "the tool made no request, ignores HTTPS_PROXY, or uses a background process"
        hosts = ", ".join(dict.fromkeys(host for _, host, _ in table.origins)) or "no host"
        yield f"channels are on: {hosts} (see `seekproxy channels`)"


def _totals(tally: Tally) -> str:
    parts = [_counted(tally.searches, "search", "searches")]
    if tally.pages:
        parts.append(_counted(tally.pages, "page read", "page reads"))
    if tally.paid_calls:
        parts.append(_counted(tally.paid_calls, "paid relay call", "paid relay calls"))
    requests = _counted(tally.requests, "request", "requests")
    return f"{requests} ({tally.with_search} with search), {', '.join(parts)}"


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


def _commonest(counts: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: -pair[1])[:_MOST_LISTED]
