"""A proxy of our own on a free loopback port. `child.py` describes the pipes to it."""

import dataclasses
import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import click

from channels.config import ConfigFile
from markers.lines import one_line
from seekproxy.cli import holders, mitm, running
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.terminal import say
from seekproxy.proxy.tally import Tally

_LOGS_KEPT = 20
_STOP_SECONDS = 5
_STRAGGLER_SECONDS = 0.2


@dataclasses.dataclass(frozen=True)
class Ready:
    port: int
    certificate: Path
    web_url: str | None
    config: ConfigFile
    """As the proxy has read it. Reading it here too would cost the launcher 9 MB."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@dataclasses.dataclass(frozen=True)
class Parting:
    holders: str
    """The processes for which the proxy stays."""
    troubles: Sequence[str]


class ProxyProcess:
    """It starts loading at once, so that the caller's own preparations cost no time."""

    def __init__(self) -> None:
        self.log = _new_log()
        self._stays = False
        self._url = ""
        # A process group of its own keeps the terminal's Ctrl+C and Ctrl+Z away from it.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                # -P: a module in the user's working folder must not stand in for one of ours.
                [sys.executable, "-P", "-u", "-X", "utf8", "-m", running.MODULE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                **apart,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stays:
            return
        try:
            self._process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def start(
        self, config: str | None, outer: OuterProxy, settings: Sequence[str], *, web: bool = False
    ) -> Ready:
        setup = mitm.Setup.behind(outer, "127.0.0.1", 0, config, settings, web=web)
        ready = self._ask(dataclasses.asdict(setup))
        if not ready:
            # Its pipe closes before its last words are in the log.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            last_lines = self.log.read_text("utf-8", "replace").splitlines()[-8:]
            words = "\n".join(map(one_line, last_lines))
            raise click.ClickException(f"the proxy did not start. From {self.log}:\n{words}")
        file = pickle.loads(bytes.fromhex(ready["config"]))
        started = Ready(ready["port"], Path(ready["certificate"]), ready["web_url"], file)
        self._url = started.url
        return started

    def tally(self) -> Tally | None:
        """None if the proxy has died."""
        answer = self._ask({"order": "tally"})
        return Tally(**answer) if answer else None

    def lend(self) -> None:
        """From now on, the proxy lives as long as any process that has inherited its address."""
        details = {"launcher_pid": os.getpid(), "url": self._url, "log": str(self.log)}
        self._ask({"order": "lend", **details})
        self._stays = True

    def hold_for(self, pid: int) -> None:
        """That process counts even if its environment cannot be read."""
        self._ask({"order": "hold", "pid": pid})

    def release(self) -> Parting:
        names = ""
        if holders.find(self._url):
            # A tool's own helpers often end a moment after it.
            time.sleep(_STRAGGLER_SECONDS)
            names = holders.named(holders.find(self._url))
        troubles = self._ask({"order": "release", "stay": bool(names)})
        self._stays = bool(names) and troubles is not None
        return Parting(names if self._stays else "", troubles or ())

    def _ask(self, order: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            self._process.stdin.write(json.dumps(order).encode() + b"\n")
            self._process.stdin.flush()
        return json.loads(self._process.stdout.readline() or "null")


def _new_log() -> Path:
    folder = running.log_folder()
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    in_use = {Path(proxy.log) for proxy in running.proxies()}
    for old in set(sorted(folder.glob("*.log"))[: 1 - _LOGS_KEPT]) - in_use:
        with suppress(OSError):
            old.unlink()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # It holds the model's queries.
        path.touch(0o600)
    except OSError as error:
        say(f"warning: there will be no log, as {folder} cannot be written: {error.strerror}")
        return Path(os.devnull)
    return path
