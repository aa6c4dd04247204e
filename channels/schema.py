"""The reading of a config into a table, and what each kind of mistake in it costs."""

import re
from dataclasses import replace
from typing import Any

from channels.builtin import SOURCES
from channels.channel import Channel
from channels.forms import (
    ChannelForm,
    DefaultsForm,
    FileForm,
    Form,
    RelayForm,
    TopLevelForm,
    fill,
    word,
)
from channels.relay import EngineChoice, RelaySettings
from channels.spelling import folded
from channels.table import EVERY_SOURCE, Table

# Unknown keys that cannot just be passed over: a key, a limit or privacy may depend on them.
_MAY_MEAN_AN_ADDRESS = re.compile(r"base|host|endpoint|^(api|server)?_?ur[li]s?$", re.IGNORECASE)
_MAY_MEAN_A_LIMIT = re.compile("domain|block|allow|deny|max|limit|base|url|key", re.IGNORECASE)
_MAY_MEAN_SAVING = re.compile("save|history", re.IGNORECASE)
_NO_REMARK = re.compile(r"^[^$_]")


class Reading:
    """A table and its warnings. Raises ValueError where the document is no config at all."""

    def __init__(self, document: object) -> None:
        self.warnings: list[str] = []
        self._doubts: dict[str, str] = {}
        file = fill(FileForm, document)
        self._name_unknown_keys(file, "the file")
        if file.channels is None and file.has_unknown_key(_NO_REMARK):
            raise ValueError(
                f'{self.warnings[0]}, which may be a misspelt "channels" or "defaults"'
            )
        relay = self._relay(file.relay)
        defaults = self._defaults(file.defaults)
        self.entries: list[Channel | None]
        """The channel of each entry, or None where it is left out."""
        if file.channels is None:
            self.entries = [replace(channel, **defaults) for channel in Table().channels]
        else:
            self.entries = [
                self._channel(entry, f"channel {number}", defaults)
                for number, entry in enumerate(file.channels, 1)
            ]
        self.table = Table(
            channels=tuple(filter(None, self.entries)),
            relay=relay,
            doubts=self._doubts,
            save_searches=self._save_searches(file),
        )

    def _name_unknown_keys(self, form: Form, place: str) -> None:
        self.warnings += (f"unknown key {key!r} in {place}" for key in form.unknown_keys)

    def _relay(self, section: object) -> RelaySettings | None:
        try:
            relay = fill(RelayForm, section)
            engines: tuple[Form, ...] = relay.given().get("engines", ())
            self._name_unknown_keys(relay, "relay")
            for number, engine in enumerate(engines, 1):
                self._name_unknown_keys(engine, f"engine {number}")
            if any(form.has_unknown_key(_MAY_MEAN_A_LIMIT) for form in (relay, *engines)) or any(
                engine.has_unknown_key(_MAY_MEAN_AN_ADDRESS) for engine in engines
            ):
                raise ValueError("an unknown key may be a misspelt setting")
        except ValueError as error:
            self.warnings.append(f"the relay is off: {error}")
            return None
        choices = tuple(EngineChoice(**engine.given()) for engine in engines)
        return replace(RelaySettings(**relay.given()), engines=choices)

    def _defaults(self, section: object) -> dict[str, Any]:
        """Each key stands alone: a slip in `markers` must not undo `"search": "off"`."""
        defaults: dict[str, Any] = {}
        parts = [{k: v} for k, v in section.items()] if isinstance(section, dict) else [section]
        for part in parts:
            try:
                form = fill(DefaultsForm, part)
            except ValueError as error:
                self.warnings.append(f"a part of defaults is left out: {error}")
                continue
            self._name_unknown_keys(form, "defaults")
            if form.has_unknown_key(_MAY_MEAN_AN_ADDRESS):
                self._doubts[EVERY_SOURCE] = "only a channel can have an address, not defaults"
            defaults |= form.given()
        return defaults

    def _channel(self, entry: object, place: str, defaults: dict[str, Any]) -> Channel | None:
        try:
            form = fill(ChannelForm, entry)
            channel = Channel(**defaults | form.given())
            if not channel.base_url and channel.source not in SOURCES:
                known = ", ".join(SOURCES)
                raise ValueError(f"it needs a baseUrl, since its source is none of {known}")
        except ValueError as error:
            self.warnings.append(f"{place} is left out: {error}")
            if source := source_of(entry):
                self._doubts[source] = self.warnings[-1]
            return None
        self._name_unknown_keys(form, place)
        if not channel.base_url and form.has_unknown_key(_MAY_MEAN_AN_ADDRESS):
            self._doubts[channel.source] = f"{place} has an unknown key that may mean baseUrl"
        return channel

    def _save_searches(self, file: FileForm) -> bool:
        try:
            if file.has_unknown_key(_MAY_MEAN_SAVING):
                raise ValueError("an unknown key may mean saveSearches")
            return fill(TopLevelForm, {"saveSearches": file.save_searches}).save_searches
        except ValueError as error:
            self.warnings.append(f"no searches are saved: {error}")
            return False


def source_of(entry: object) -> str | None:
    """The source that an entry names, be the rest of it right or wrong."""
    members = entry.items() if isinstance(entry, dict) else ()
    return next((str(word(value)) for key, value in members if folded(key) == "source"), None)
