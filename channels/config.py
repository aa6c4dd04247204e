"""The config file: where it is, and its table, kept fresh as the file is edited."""

import json
import os
from dataclasses import replace
from pathlib import Path

import platformdirs

from channels.table import EVERY_SOURCE, Table


class ConfigFile:
    def __init__(self, named_path: str | None = None) -> None:
        named_path = named_path or os.environ.get("SEEKPROXY_CONFIG")
        default = platformdirs.user_config_path("seekproxy", False, roaming=True) / "config.json"
        self.path = Path(named_path).expanduser().absolute() if named_path else default
        self.table = Table()
        self.warnings: list[str] = []
        self.found = False
        self._named = bool(named_path)
        self._ever_good = False
        self._stamp: object = "never read"

    @property
    def left_out(self) -> list[str]:
        """The built-in sources that the file's channels displaced."""
        return [source for source in Table().sources if source not in self.table.sources]

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether it had."""
        try:
            stat = self.path.stat()
            stamp = stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino
        except OSError:
            stamp = None
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        self.found = stamp is not None
        self.warnings = [f"{self.path}: {warning}" for warning in self._read()]
        return True

    def _read(self) -> list[str]:
        try:
            text = decode(self.path.read_bytes())
            # These take time and memory to import, which a user without a file need not pay.
            from channels import jsonc
            from channels.schema import Reading

            reading = Reading(jsonc.parse(text))
        except FileNotFoundError:
            return self._missing()
        except OSError as error:
            return self._broken(str(error.strerror))
        except (ValueError, RecursionError) as error:
            return self._broken(str(error))
        self.table, self._ever_good = reading.table, True
        return reading.warnings

    def _missing(self) -> list[str]:
        # A gateway's key must not go to the vendor because a path was mistyped, or because an
        # editor saves by deleting first.
        moved = [channel.source for channel in self.table.channels if channel.base_url]
        doubtful = [EVERY_SOURCE] if self._named else moved
        self.table = Table(doubts=dict.fromkeys(doubtful, f"{self.path} does not exist"))
        self._ever_good = False
        return ["no such file; using the built-in channels"] if self._named else []

    def _broken(self, cause: str) -> list[str]:
        doubts = {EVERY_SOURCE: f"{self.path} cannot be used ({cause})"}
        # What cannot be read may well say that searches are not to be saved.
        save_searches = self.table.save_searches and self._ever_good
        self.table = replace(self.table, doubts=doubts, save_searches=save_searches)
        in_force = "last good channels" if self._ever_good else "built-in channels, and no history"
        return [f"{cause}; using the {in_force}"]


def decode(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None
