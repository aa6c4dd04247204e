"""What may end a debugging tool must not end a proxy that an agent depends on."""

import errno
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mitmproxy import addonmanager, ctx

_DESCRIPTOR_LIMITS = (2**20, 10240)
"""To be tried in order: macOS may call its limit infinite, and then grant only the last."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

troubles: set[str] = set()
"""What has gone wrong outside any one request, as lines for the summary."""


class Endurance:
    def __init__(self) -> None:
        self._watch = _DescriptorWatch()
        survive_a_full_disk()
        _raise_descriptor_limit()

    def running(self) -> None:
        logging.getLogger().addHandler(self._watch)
        # asyncio hears of a signal through a pipe, and loses it if a burst of log lines has filled
        # that. A plain handler always runs. Only the main thread may set one.
        with suppress(ValueError):
            signal.signal(signal.SIGTERM, lambda *_: ctx.master.shutdown())
        # mitmproxy unloads a script for good if its file is missing for a moment, as it is in a
        # reinstall, and would then decrypt every host. Ours has nothing in it to reload.
        for script in ctx.master.addons.get("scriptloader").addons:
            if script.reloadtask and self in addonmanager.traverse([script]):
                script.reloadtask.cancel()

    def done(self) -> None:
        logging.getLogger().removeHandler(self._watch)


def survive_a_full_disk() -> None:
    """mitmproxy exits when it cannot print. It holds the streams already, so they are mended."""
    for stream in (sys.stdout, sys.stderr):
        for method in ("write", "flush"):
            setattr(stream, method, _forgiving(getattr(stream, method)))


def _forgiving(write: Callable[..., Any]) -> Callable[..., Any]:
    def attempt(*text: str) -> Any:
        try:
            return write(*text)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            troubles.add(f"the log has gaps: {error.strerror}")
            return 0

    return attempt


def _raise_descriptor_limit() -> None:
    """A stream takes up to four, and the usual soft limit is 1,024, or on macOS 256."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in _DESCRIPTOR_LIMITS:
        wanted = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return


class _DescriptorWatch(logging.Handler):
    """Accepting, dialling and resolving each fail in their own way, but all say so in the log."""

    def emit(self, record: logging.LogRecord) -> None:
        cause = record.exc_info[1] if record.exc_info else ""
        if os.strerror(errno.EMFILE) in f"{record.getMessage()} {cause}":
            troubles.add("connections failed for want of file descriptors; raise `ulimit -Hn`")
