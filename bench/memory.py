"""Resident memory in use, with every process of a target counted."""

from functools import partial

from bench.processes import resident_bytes
from bench.routes import ROUTES
from bench.script import Script
from bench.trials import ratio, table
from bench.workloads import KB, MB


def memory(bench):
    def trial(target):
        target.hang_up()
        for _ in range(1 if bench.tiny else 10):
            script = Script(searches=3, thinking=20, answer=60).afresh()
            target.ask(target.request(script, 100 * KB, declares_search=True))
        return resident_bytes(target.process) / MB

    route = ROUTES["Relay on Responses"]
    with bench.rig.serve() as served, bench.rig.run() as launched:
        ours = {
            "`seekproxy serve`": served.by_proxy(route),
            "`seekproxy run`, with its launcher": launched.by_proxy(route),
        }
        targets = ours | bench.searching_peers("responses")
        found = bench.medians({name: partial(trial, target) for name, target in targets.items()})
    table(
        "Memory in use: relayed replies to requests of 100 KB",
        ["", "Resident, MB", "Of opencodex"],
        [[name, f"{mb:.0f}", ratio(mb, found.get("opencodex"))] for name, mb in found.items()],
    )
