"""What `--engine` does to the table. The launcher needs it too, so it imports no mitmproxy."""

from collections.abc import Sequence
from dataclasses import replace

from channels.table import Table


def with_engines(table: Table, names: Sequence[str]) -> Table:
    return replace(table, relay=table.relay and table.relay.with_engines(names))
