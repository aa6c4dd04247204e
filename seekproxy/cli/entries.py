"""Channels and relay settings, written back in the config file's form."""

import dataclasses
import re
from typing import Any

from channels.channel import Channel
from channels.relay import RelaySettings
from channels.table import Table
from channels.urls import BaseUrl


def as_entry(section: Channel | RelaySettings, *, with_defaults: bool = False) -> dict[str, Any]:
    entry = {}
    for field in dataclasses.fields(section):
        value = getattr(section, field.name)
        if with_defaults or value != field.default:
            key = re.sub(r"_(.)", lambda match: match[1].upper(), field.name)
            value = str(value) if isinstance(value, BaseUrl) else value
            entry[key] = list(value) if isinstance(value, tuple) else value
    return entry


def as_config(table: Table) -> dict[str, Any]:
    relay = as_entry(table.relay) if table.relay else {}
    channels = [as_entry(channel) for channel in table.channels]
    return {"relay": relay, "channels": channels} if relay else {"channels": channels}
