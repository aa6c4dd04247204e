"""How long the commands take."""

import subprocess
import time
from functools import partial
from pathlib import Path

import msgspec

from bench.client import CheckFailed, Heard
from bench.routes import ROUTES
from bench.script import Script
from bench.trials import ms, table
from seekproxy.searches.file import _MAX_FILE_BYTES, HistoryFile
from tests.harness import BIN


def commands(bench):
    rig, script = bench.rig, Script(searches=3).afresh()

    def run():
        start = time.perf_counter()
        with rig.run() as ours:
            started = time.perf_counter()
            target = ours.by_proxy(ROUTES["Relay on Chat"])
            target.ask(target.request(script))
            target.hang_up()
            ended = time.perf_counter()
        return started - start, time.perf_counter() - ended

    def history(*arguments):
        start = time.perf_counter()
        output = subprocess.check_output(
            [BIN / "seekproxy", "history", *arguments], env=rig.environment, stderr=subprocess.PIPE
        )
        return Heard([(time.perf_counter() - start, output)]).check(script.code).end

    start, back = bench.medians({"run": run})["run"]
    count = _fill(HistoryFile(Path(rig.environment["HOME"], ".local/state/seekproxy/searches")))
    variants = {"": (), " WORD": (script.code,), " --json": ("--json",)}
    found = bench.medians({name: partial(history, *words) for name, words in variants.items()})
    table(
        "Commands",
        ["", "ms"],
        [
            ["`seekproxy run`, until the tool starts", ms(start)],
            ["`seekproxy run`, from the tool's end to the prompt", ms(back)],
            *(
                [f"`seekproxy history{name}`, {count:,} replies", ms(t)]
                for name, t in found.items()
            ),
        ],
    )


def _fill(history):
    """Both files, to their limit, with copies of the last entry that the proxy has saved."""
    if not history.current.exists():
        raise CheckFailed("`seekproxy run` saved no search")
    entry = msgspec.json.decode(history.current.read_bytes().splitlines()[-1])
    for year, path in enumerate((history.previous, history.current), 2020):
        # A reader tells the files apart by their first lines.
        line = msgspec.json.encode(entry | {"time": f"{year}-01-01T00:00:00Z"}) + b"\n"
        path.write_bytes(line * (count := _MAX_FILE_BYTES // len(line)))
    return 2 * count
