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

from mitmproxy import ctx

from seekproxy import mitm, trust

_GRACE_SECONDS = 3


class _Supervised:
    def __init__(self, setup: mitm.Setup, orders: BinaryIO, answers: BinaryIO) -> None:
        self._setup = setup
        self._orders = orders
        self._answers = answers

    def running(self) -> None:
        master = ctx.master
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
        threading.Thread(target=self._follow_orders, daemon=True).start()

    def _follow_orders(self) -> None:
        while self._orders.readline():
            ctx.master.event_loop.call_soon_threadsafe(self._send_tally)
        ctx.master.shutdown()
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    def _send_tally(self) -> None:
        self._answer(dataclasses.asdict(ctx.master.addons.get("seekproxy").tally))

    def _answer(self, message: object) -> None:
        self._answers.write(json.dumps(message).encode() + b"\n")


def main() -> None:
    # The parent works out the setup while these slow imports run.
    import mitmproxy.tools.dump
    import mitmproxy.tools.main  # noqa: F401

    orders = os.fdopen(os.dup(sys.stdin.fileno()), "rb", buffering=0)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if line := orders.readline():
        setup = mitm.Setup(**json.loads(line))
        mitm.run(setup, _Supervised(setup, orders, answers))


if __name__ == "__main__":
    main()
