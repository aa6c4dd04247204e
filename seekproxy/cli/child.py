"""The proxy as a child process. `proxy_process.py` is the other end of its pipes.

Standard input brings one JSON line with the setup. The answer, once the addon is running, is a
line with the port. Each further line is answered with the tally. When the input ends, be it
because the parent was killed, the proxy stops.
"""

import dataclasses
import json
import os
import sys
import threading
import time
from typing import BinaryIO

import click
from mitmproxy import ctx

from seekproxy.cli import mitm, trust
from seekproxy.proxy.tally import Tally

_GRACE_SECONDS = 3


class _Supervised:
    def __init__(self, setup: mitm.Setup, orders: BinaryIO, answers: BinaryIO) -> None:
        self._setup = setup
        self._orders = orders
        self._answers = answers

    def running(self) -> None:
        master = ctx.master
        if not (search := master.addons.get("seekproxy")):
            sys.exit("the addon did not load")
        web_url = None
        if self._setup.web:
            plain = f"http://{ctx.options.web_host}:{ctx.options.web_port}/"
            web_url = getattr(master, "web_url", plain)
        self._answer(
            {
                "port": master.addons.get("proxyserver").listen_addrs()[0][1],
                "certificate": str(trust.authority(self._setup.confdir)),
                "web_url": web_url,
            }
        )
        threading.Thread(target=self._follow_orders, args=[search.tally], daemon=True).start()

    def _follow_orders(self, tally: Tally) -> None:
        while self._orders.readline():
            ctx.master.event_loop.call_soon_threadsafe(
                lambda: self._answer(dataclasses.asdict(tally))
            )
        ctx.master.shutdown()
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    def _answer(self, message: object) -> None:
        self._answers.write(json.dumps(message).encode() + b"\n")


def main() -> None:
    # The parent works out the setup while this slow import runs.
    import mitmproxy.tools.dump  # noqa: F401

    orders = os.fdopen(os.dup(sys.stdin.fileno()), "rb", buffering=0)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if line := orders.readline():
        setup = mitm.Setup(**json.loads(line))
        try:
            mitm.run(setup, _Supervised(setup, orders, answers))
        except (click.ClickException, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
