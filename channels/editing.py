"""Changes to the config file. Each is checked first, and leaves all else in the file as it was.

A change that cannot be made raises ValueError, with words for the user that quote no value.
"""

import errno
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from channels import jsonc
from channels.channel import Channel
from channels.config import decode
from channels.forms import ChannelForm
from channels.schema import Reading, source_of
from channels.spelling import folded
from channels.table import Table

_OF_ONE_HOST = ("baseUrl", "apiKeyEnv", "modelIds")


class Draft:
    """The text of a config while it is being changed."""

    def __init__(self, text: str) -> None:
        self.text = text

    @property
    def reading(self) -> Reading:
        return Reading(jsonc.parse(self.text))

    def sources_that_set(self, key: str) -> list[str]:
        own = (e for e in self._entries() if source_of(e) and _merged(e, {}).get(key) is not None)
        return list(dict.fromkeys(str(source_of(entry)) for entry in own))

    def set(self, section: str | None, key: str, value: object) -> None:
        """Set a key in `defaults`, in `relay` or at the top. None takes the key out."""
        _check({section: {key: value}} if section else {key: value})
        content = self._member(section) if section else {}
        if content is not None and not isinstance(content, dict):
            raise ValueError(f"{section} in the file should be an object in {{ }}")
        if value is not None or content is not None:
            self._put((section, key) if section else (key,), value)

    def set_on_source(self, source: str, key: str, value: object) -> None:
        indices, entries = self._indices_of(source), self._entries()
        addresses = {str(_merged(entries[index], {}).get("baseUrl")) for index in indices}
        if key in _OF_ONE_HOST and len(addresses) > 1:
            raise ValueError(f"that source has several addresses, so set its {key} in the file")
        # The entries before the last give single models other settings, and must keep to those.
        for index in indices[-1:] if key == "modelIds" else indices:
            self._change_entry(index, {key: value})

    def add_source(self, source: str, settings: Mapping[str, object]) -> None:
        entry = {"source": source, **settings}
        entries = self._entries()
        if present := [other for other in entries if source_of(other) == source]:
            if not any(_merged(other, settings) == _merged(other, {}) for other in present):
                hint = f"seekproxy config set {source}.{next(iter(settings))} VALUE"
                raise ValueError(f"{source} is a channel already; change it with `{hint}`")
            return
        _check({"channels": [entry]})
        self._list_the_built_in_sources()
        self.text = jsonc.insert(self.text, ["channels"], len(entries), entry)

    def remove_source(self, source: str) -> None:
        for index in reversed(self._indices_of(source)):
            self.text = jsonc.remove(self.text, ["channels", index])

    def override(self, channel: Channel, model: str, changes: Mapping[str, object]) -> None:
        """Give one model of a channel other settings, such as `{"search": "relay"}`.

        A copy of the channel's entry goes before it, since the first entry that matches wins.
        An entry that serves this model alone is changed where it stands.
        """
        channels = self.reading.entries
        if channel not in channels:
            raise ValueError(f"the config of {channel.source} has changed since it was read")
        index = channels.index(channel)
        self._list_the_built_in_sources()
        if channel.model_ids == (model,):
            self._change_entry(index, changes)
            return
        entry = _merged(self._entries()[index], {"modelIds": [model], **changes})
        _check({"channels": [entry]})
        self.text = jsonc.insert(self.text, ["channels"], index, entry)

    def _change_entry(self, index: int, changes: Mapping[str, object]) -> None:
        _check({"channels": [_merged(self._entries()[index], changes)]})
        for key, value in changes.items():
            self._put(("channels", index, key), value)

    def _put(self, place: jsonc.Place, value: object) -> None:
        if value is None:
            # A key may stand twice.
            while (shorter := jsonc.remove(self.text, place)) != self.text:
                self.text = shorter
        else:
            self.text = jsonc.put(self.text, place, value)

    def _member(self, key: str) -> Any:
        return {folded(k): v for k, v in jsonc.parse(self.text).items()}.get(folded(key))

    def _entries(self) -> list[Any]:
        listed: list[Any] | None = self._member("channels")
        return [{"source": source} for source in Table().sources] if listed is None else listed

    def _indices_of(self, source: str) -> list[int]:
        sources = list(map(source_of, self._entries()))
        if source not in sources:
            known = ", ".join(dict.fromkeys(filter(None, sources))) or "none"
            raise ValueError(f"no channel has that source; there are: {known}")
        self._list_the_built_in_sources()
        return [index for index, other in enumerate(sources) if other == source]

    def _list_the_built_in_sources(self) -> None:
        """A list of channels replaces the built-in ones, so a new list starts with them."""
        if self._member("channels") is None:
            entries = self._entries()
            self.text = jsonc.put(self.text, ["channels"], [])
            for index, entry in enumerate(entries):
                self.text = jsonc.insert(self.text, ["channels"], index, entry)


def _merged(entry: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    """Without the entry's unknown keys, which are not this change's fault and may hold a secret."""
    known = ((ChannelForm.spelling_of(key), value) for key, value in entry.items())
    return {**{key: value for key, value in known if key}, **changes}


def _check(fragment: object) -> None:
    """The new part is read on its own, so that a mistake elsewhere does not stand in its way."""
    if warnings := Reading(fragment).warnings:
        raise ValueError(warnings[0].partition(": ")[2] or warnings[0])


@contextmanager
def editing(path: Path) -> Iterator[Draft]:
    """Yield a draft of the file, and save it in one step if it was changed and nothing raised."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    # The next version doubles as a lock: of two commands at once, neither undoes the other.
    successor = target.with_name(f"{target.name}.lock")
    try:
        successor.touch(0o600, exist_ok=False)
    except FileExistsError:
        raise ValueError(f"another command is changing it; if not, delete {successor}") from None
    try:
        original, encoding = _read(target)
        draft = Draft(original)
        yield draft
        if draft.text != original:
            Reading(jsonc.parse(draft.text))
            _replace(target, successor, draft.text.encode(encoding))
            return
    except BaseException:
        successor.unlink(missing_ok=True)
        raise
    successor.unlink()


def _read(target: Path) -> tuple[str, str]:
    content = b""
    with suppress(FileNotFoundError):
        content = target.read_bytes()
    text = decode(content)
    text = text if text.strip() else "{}\n"
    Reading(jsonc.parse(text))
    return text, json.detect_encoding(content)


def _replace(target: Path, successor: Path, content: bytes) -> None:
    with successor.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if target.exists():
        if not target.is_file() or not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "not a file that may be written", str(target))
        shutil.copymode(target, successor)
        # After `sudo`, the file must still be its owner's. Others may not give files away.
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(successor, target.stat().st_uid, target.stat().st_gid)
    successor.replace(target)
