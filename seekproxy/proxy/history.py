"""Saves each exchange's searches for `seekproxy history`."""

from concurrent.futures import Future, ThreadPoolExecutor, wait

from markers.record import Record
from seekproxy.proxy import log
from seekproxy.proxy.settings import Settings
from seekproxy.searches.entry import Entry, entry_for
from seekproxy.searches.file import HistoryFile

_MAX_WAITING = 1000
_FLUSH_SECONDS = 2


class History:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file = HistoryFile()
        # A slow disk or another proxy's lock must hold up no stream. One thread keeps the order.
        self._writer = ThreadPoolExecutor(1, "seekproxy-history")
        self._waiting: set[Future[None]] = set()
        self._failing = False

    def add(self, record: Record) -> None:
        entry = entry_for(record)
        if not entry or not self._settings.table().save_searches:
            return
        if len(self._waiting) >= _MAX_WAITING:
            self._warn("writing cannot keep up")
            return
        write = self._writer.submit(self._write, entry)
        self._waiting.add(write)
        write.add_done_callback(self._waiting.discard)

    def done(self) -> None:
        for unfinished in wait(self._waiting.copy(), _FLUSH_SECONDS).not_done:
            unfinished.cancel()

    def _write(self, entry: Entry) -> None:
        try:
            self._file.append(entry)
            self._failing = False
        except (OSError, ValueError) as error:
            self._warn(str(error))

    def _warn(self, cause: str) -> None:
        if not self._failing:
            log.warning(f"searches are not being saved in {self._file.current}: {cause}")
        self._failing = True
