"""A proxy of our own on a free loopback port. `child.py` describes the pipes to it."""

import dataclasses
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import click
import platformdirs

from markers.lines import one_line
from seekproxy.cli import mitm
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.proxy.tally import Tally

_LOGS_KEPT = 20
_STOP_SECONDS = 5


@dataclasses.dataclass(frozen=True)
class Ready:
    port: int
    certificate: Path
    web_url: str | None


class ProxyProcess:
    """It starts loading at once, so that the caller's own preparations cost no time."""

    def __init__(self) -> None:
        self.log = _new_log()
        # A process group of its own keeps the terminal's Ctrl+C and Ctrl+Z away from it.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                # -P: a module in the user's working folder must not stand in for one of ours.
                [sys.executable, "-P", "-u", "-X", "utf8", "-m", "seekproxy.cli.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                **apart,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def start(
        self, config: str | None, outer: OuterProxy, settings: Sequence[str], *, web: bool = False
    ) -> Ready:
        setup = mitm.Setup("127.0.0.1", 0, web, mitm.options(config, outer, settings), outer.mode)
        ready = self._ask(dataclasses.asdict(setup))
        if not ready:
            last_lines = self.log.read_text("utf-8", "replace").splitlines()[-8:]
            words = "\n".join(map(one_line, last_lines))
            raise click.ClickException(f"the proxy did not start. From {self.log}:\n{words}")
        return Ready(ready["port"], Path(ready["certificate"]), ready["web_url"])

    def tally(self) -> Tally | None:
        """None if the proxy has died."""
        answer = self._ask("tally")
        return Tally(**answer) if answer else None

    def _ask(self, order: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            self._process.stdin.write(json.dumps(order).encode() + b"\n")
            self._process.stdin.flush()
        return json.loads(self._process.stdout.readline() or "null")


def _new_log() -> Path:
    folder = platformdirs.user_log_path("seekproxy", False, ensure_exists=True)
    for old in sorted(folder.glob("*.log"))[: 1 - _LOGS_KEPT]:
        with suppress(OSError):
            old.unlink()
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    # It holds the model's queries.
    path.touch(0o600)
    return path
