"""seekproxy beside its peers, in one run, as Markdown tables. It needs Linux, uv and npm."""

import argparse
import platform
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from bench import commands, memory, overhead, pages, peers, scaling, waiting
from bench.client import CheckFailed
from bench.rig import Rig
from bench.trials import Bench

MEASURES = {
    # It comes first, before the largest requests have stretched any heap.
    "memory": memory.memory,
    "first-token": waiting.first_token,
    "relay": waiting.relayed_reply,
    "websearch": waiting.web_search,
    "pages": pages.pages,
    "delay": overhead.delay,
    "cpu": overhead.cpu,
    "stalls": overhead.stalls,
    "commands": commands.commands,
    "scaling": scaling.scaling,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", nargs="+", action="extend", choices=MEASURES, metavar="NAME",
                        help=", ".join(MEASURES))  # fmt: skip
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--no-peers", action="store_true", help="measure seekproxy alone")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    print(f"Python {platform.python_version()}, {psutil.cpu_count()} cores, ", end="")
    print(f"load {psutil.getloadavg()[0]:.1f}, medians of {options.rounds} rounds.")
    if not options.no_peers:
        peers.install()
        print(f"Peers: `{peers.OPENCODEX}`, `{peers.LITELLM}`, `{peers.ROUTER}`.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        rig = Rig(Path(folder), stack)
        bench = Bench(rig, None if options.no_peers else peers.Peers(rig), options.rounds)
        for name in (name for name in MEASURES if name in (options.only or MEASURES)):
            start = time.monotonic()
            try:
                MEASURES[name](bench)
            except CheckFailed as failure:
                sys.exit(f"A check failed in {name}: {failure}")
            print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
