"""The proxy as a child process. `proxy_process.py` is the other end of its pipes.

Each line on standard input is an order in JSON, and gets a line in answer. The first is the setup,
which is answered once the addon is running. When the input ends, be it because the parent was
killed, the proxy stops as soon as no process is left that has inherited its address.
"""

import asyncio
import dataclasses
import json
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import click
import psutil
from mitmproxy import ctx

from channels.config import ConfigFile
from seekproxy.cli import holders, mitm, trust
from seekproxy.cli.running import RunningProxy
from seekproxy.proxy import endurance, log

_GRACE_SECONDS = 3
_POLL_SECONDS = 1


class _Supervised:
    def __init__(self, setup: mitm.Setup, orders: BinaryIO, answers: BinaryIO) -> None:
        self._setup = setup
        self._orders = orders
        self._answers = answers
        self._entry: RunningProxy | None = None
        self._holders: list[psutil.Process] = []

    def running(self) -> None:
        master = ctx.master
        if not master.addons.get("seekproxy"):
            sys.exit("the addon did not load")
        port = master.addons.get("proxyserver").listen_addrs()[0][1]
        certificate = str(trust.authority(self._setup.confdir))
        file = ConfigFile(ctx.options.seekproxy_config)
        file.refresh()
        ready = {"port": port, "certificate": certificate, "web_url": mitm.web_url()}
        self._answer({**ready, "config": pickle.dumps(file).hex()})
        threading.Thread(target=self._live, daemon=True).start()

    def done(self) -> None:
        if self._entry:
            self._entry.withdraw()

    def _live(self) -> None:
        try:
            while line := self._orders.readline():
                self._obey(**json.loads(line))
            self._linger()
        finally:
            ctx.master.shutdown()
            time.sleep(_GRACE_SECONDS)
            os._exit(1)

    def _obey(self, order: str, **details: Any) -> None:
        match order:
            case "tally":
                asyncio.run_coroutine_threadsafe(self._tell_tally(), ctx.master.event_loop)
            case "lend":
                self._entry = RunningProxy(os.getpid(), web_url=mitm.web_url(), **details)
                self._entry.announce()
                self._answer(True)
            case "hold":
                with suppress(psutil.Error):
                    self._holders = [psutil.Process(details["pid"])]
                self._answer(True)
            case "release":
                if not details["stay"]:
                    self.done()
                    self._entry = None
                self._answer(sorted(endurance.troubles))

    async def _tell_tally(self) -> None:
        self._answer(dataclasses.asdict(await ctx.master.addons.get("seekproxy").settled_tally()))

    def _linger(self) -> None:
        while self._entry:
            # Without a free descriptor nothing can be seen, which is no sign that nobody is left.
            with suppress(OSError):
                # Looking at every process is dear, so it waits until the known ones have ended.
                if not any(map(holders.is_alive, self._holders)):
                    self._holders = holders.find(self._entry.url)
                    if not self._holders:
                        return
                    log.info(f"staying for {holders.named(self._holders)}")
            time.sleep(_POLL_SECONDS)

    def _answer(self, message: object) -> None:
        with suppress(OSError):
            self._answers.write(json.dumps(message).encode() + b"\n")


def _keep_other_programs_out_of_the_log() -> None:
    """A browser inherits our descriptors, and would print mitmweb's URL with its token."""
    log_file = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, errors="backslashreplace")
    with Path(os.devnull).open("wb") as nowhere:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(nowhere.fileno(), stream.fileno())
    sys.stdout = sys.stderr = log_file


def main() -> None:
    # The parent works out the setup while this slow import runs.
    import mitmproxy.tools.dump  # noqa: F401

    orders = os.fdopen(os.dup(sys.stdin.fileno()), "rb", buffering=0)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if line := orders.readline():
        setup = mitm.Setup(**json.loads(line))
        if setup.web:
            _keep_other_programs_out_of_the_log()
        try:
            trust.require_sound_authority(setup.confdir)
            mitm.run(setup, _Supervised(setup, orders, answers))
        except (click.ClickException, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
