"""Starting and stopping programs, and what they use. It needs Linux."""

import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.harness import eventually


@contextmanager
def server(command, port, environment):
    log = Path(environment["HOME"]) / f"{port}.log"
    with (
        log.open("wb") as output,
        psutil.Popen(
            list(map(str, command)),
            env=environment,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process,
    ):
        try:
            eventually(lambda: _accepts(port) or process.poll() is not None, 120)
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} did not start: {log.read_text()}")
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in reversed(_family(process)):
                    member.kill()


def cpu_seconds(process):
    """From the scheduler's own count, which is in nanoseconds where psutil's is in ticks."""
    total = 0
    for member in _family(process):
        for path in Path(f"/proc/{member.pid}/task").glob("*/schedstat"):
            with suppress(FileNotFoundError, ProcessLookupError):
                total += int(path.read_text().split()[0])
    return total / 1e9


def resident_bytes(process):
    return sum(member.memory_info().rss for member in _family(process))


def _family(process):
    return [process, *process.children(recursive=True)]


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
