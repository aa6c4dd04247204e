"""Channels and relay settings, written back in the config file's form."""

import dataclasses
from typing import Any

from channels.channel import Channel
from channels.relay import EngineChoice, RelaySettings
from channels.spelling import key_of
from channels.table import Table
from channels.urls import BaseUrl


def as_entry(
    section: Channel | RelaySettings | EngineChoice, *, with_defaults: bool = False
) -> dict[str, Any]:
    entry = {}
    for field in dataclasses.fields(section):
        value = getattr(section, field.name)
        if with_defaults or value != field.default:
            entry[key_of(field.name)] = _as_json(value)
    return entry


def _as_json(value: object) -> object:
    if isinstance(value, EngineChoice):
        return value.name if value == EngineChoice(value.name) else as_entry(value)
    if isinstance(value, tuple):
        return list(map(_as_json, value))
    return str(value) if isinstance(value, BaseUrl) else value


def as_config(table: Table) -> dict[str, Any]:
    relay = as_entry(table.relay) if table.relay else {}
    channels = [as_entry(channel) for channel in table.channels]
    return {"relay": relay, "channels": channels} if relay else {"channels": channels}
