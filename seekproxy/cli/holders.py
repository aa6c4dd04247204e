"""The processes that have inherited a proxy's address, and would fail without it."""

from collections.abc import Iterable
from contextlib import suppress

import psutil

from markers.lines import one_line

_MOST_NAMED = 5


def find(url: str) -> list[psutil.Process]:
    # One that forks and ends, as a daemon does, can slip through a single pass.
    return _scan(url) or _scan(url)


def _scan(url: str) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if any(value.rstrip("/") == url for value in process.environ().values()):
                found.append(process)
    return found


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def named(processes: Iterable[psutil.Process]) -> str:
    """By name alone, since a command line may hold a key."""
    names = []
    for process in processes:
        with suppress(psutil.Error):
            names.append(f"{one_line(process.name())} (pid {process.pid})")
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
