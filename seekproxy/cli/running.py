"""The proxies that `run` has started. Each keeps a private file about itself while it lives."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs
import psutil

from seekproxy.cli import holders

MODULE = "seekproxy.cli.child"
_STOP_SECONDS = 5


@dataclass(frozen=True)
class RunningProxy:
    pid: int
    launcher_pid: int
    url: str
    log: str
    web_url: str | None

    def announce(self) -> None:
        # On a full disk, the proxy is still of use.
        with suppress(OSError):
            _folder().mkdir(0o700, parents=True, exist_ok=True)
            self._file.touch(0o600)
            self._file.write_text(json.dumps(asdict(self)), "utf-8")

    def withdraw(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    @property
    def _file(self) -> Path:
        return _folder() / f"{self.pid}.json"

    def process(self) -> psutil.Process | None:
        """None if it was killed, and its pid is free or has gone to another program."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if MODULE in process.cmdline():
                return process
        return None

    def lingers(self) -> bool:
        """Whether its `run` has ended."""
        process = self.process()
        with suppress(psutil.Error):
            return process is not None and all(
                p.pid != self.launcher_pid for p in process.parents()
            )
        return False

    def users(self) -> str:
        return holders.named(holders.find(self.url))


def _folder() -> Path:
    return platformdirs.user_state_path("seekproxy", False) / "running"


def proxies() -> Iterator[RunningProxy]:
    for file in sorted(_folder().glob("*.json")):
        try:
            proxy = RunningProxy(**json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            continue
        if proxy.process():
            yield proxy
        else:
            proxy.withdraw()


def describe_all() -> Iterator[str]:
    found = list(proxies())
    if not found:
        yield "No proxy of `seekproxy run` is running. Those of `serve` are not listed."
    for proxy in found:
        yield f"{proxy.url} (pid {proxy.pid}){', whose `run` has ended' * proxy.lingers()}"
        yield f"  used by: {proxy.users() or 'no process that can be seen'}"
        yield f"  log: {proxy.log}"
        if proxy.web_url:
            yield f"  mitmweb: {proxy.web_url}"


def stop_lingering() -> Iterator[str]:
    found = list(proxies())
    if not found:
        yield "no proxy of `seekproxy run` is running"
    for proxy in found:
        if not proxy.lingers():
            yield f"left {proxy.url} alone: its `run` is still going"
        elif process := proxy.process():
            _end(process)
            proxy.withdraw()
            users = proxy.users()
            yield f"stopped {proxy.url}" + f"; restart what still points at it: {users}" * bool(
                users
            )


def _end(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        # `wait` would hang on a zombie in a container whose first process reaps none.
        deadline = time.monotonic() + _STOP_SECONDS
        while holders.is_alive(process) and time.monotonic() < deadline:
            time.sleep(0.02)
        process.kill()


def log_folder() -> Path:
    return platformdirs.user_log_path("seekproxy", False)
