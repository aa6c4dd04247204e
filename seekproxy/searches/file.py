"""The history on disk: JSON Lines, in a current file and the one before it.

Writers take turns under a lock. Readers take none, so that a stopped one holds up no proxy.
"""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec
import platformdirs

from seekproxy.searches.entry import VERSION, Entry

if TYPE_CHECKING:
    from filelock import BaseFileLock

_MAX_FILE_BYTES = 2_000_000
_LOCK_SECONDS = 2


class HistoryFile:
    def __init__(self, folder: Path | None = None, max_bytes: int = _MAX_FILE_BYTES) -> None:
        folder = folder or platformdirs.user_state_path("seekproxy", False) / "searches"
        self.current = folder / "history.jsonl"
        self.previous = folder / "history.1.jsonl"
        self._max_bytes = max_bytes

    def append(self, entry: Entry) -> None:
        """Raises OSError, also where another writer does not let go."""
        line = msgspec.json.encode(entry) + b"\n"
        with self._lock():
            with suppress(FileNotFoundError):
                if self.current.stat().st_size + len(line) > self._max_bytes:
                    self.current.replace(self.previous)
            with open(self.current, "a+b", opener=_open_private) as file:
                file.write(line if _ends_a_line(file) else b"\n" + line)

    def clear(self) -> None:
        with self._lock():
            self.previous.unlink(missing_ok=True)
            self.current.unlink(missing_ok=True)

    def _lock(self) -> "BaseFileLock":
        # Listing needs no lock, and so need not wait for this import.
        from filelock import FileLock

        self.current.parent.mkdir(0o700, parents=True, exist_ok=True)
        return FileLock(self.current.with_suffix(".lock"), _LOCK_SECONDS)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _ends_a_line(file: BinaryIO) -> bool:
    """A crash or a full disk can leave half a line, which must not swallow the next."""
    if not (size := file.seek(0, os.SEEK_END)):
        return True
    file.seek(size - 1)
    return file.read(1) == b"\n"


class _Versioned(msgspec.Struct):
    version: int


class HistoryReader:
    """Gives each entry once, oldest first, while the files grow, rotate and are cleared."""

    def __init__(self, history: HistoryFile) -> None:
        self.of_other_versions = 0
        self._history = history
        # A file is known by its first line, which has a time: its name changes, and its inode
        # can be reused.
        self._offsets: dict[bytes, int] = {}

    def read_new(self) -> list[Entry]:
        lines: list[bytes] = []
        offsets: dict[bytes, int] = {}
        with ExitStack() as stack:
            files = []
            # In this order, a rotation in between gives one file twice rather than not at all.
            for path in (self._history.current, self._history.previous):
                with suppress(FileNotFoundError):
                    files.append(stack.enter_context(path.open("rb")))
            for file in reversed(files):
                first_line = file.readline()
                if first_line.endswith(b"\n") and first_line not in offsets:
                    file.seek(self._offsets.get(first_line, 0))
                    *whole, unfinished = file.read().split(b"\n")
                    offsets[first_line] = file.tell() - len(unfinished)
                    lines += whole
        self._offsets = offsets
        return list(filter(None, map(self._decode, lines)))

    def _decode(self, line: bytes) -> Entry | None:
        # A torn line is no entry.
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            if msgspec.json.decode(line, type=_Versioned).version == VERSION:
                return msgspec.json.decode(line, type=Entry)
            self.of_other_versions += 1
        return None
