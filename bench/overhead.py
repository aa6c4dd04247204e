"""What a proxy itself costs, on loopback: delay, CPU, and stalls of other streams."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from bench.processes import cpu_seconds
from bench.routes import EARLIER_TURNS, ROUTES
from bench.script import INSTANT, LAST, RECALLED, Script
from bench.trials import ms, ratio, table
from bench.workloads import KB, MB

_SIZES = {"100 KB": (100 * KB, 7), "1 MB": (MB, 3), "8 MB": (8 * MB, 1)}
"""With the number of requests in a round."""
# As with a real model, the first token does not come together with the rest.
_BRIEF = Script(pace_ms=1)
_URL, _PROXY, _LITELLM, _ROUTER = "Base URL", "Proxy, TLS", "LiteLLM", "claude-code-router"


def delay(bench):
    def trial(target, size, count):
        content, words = target.request(_BRIEF, size), [RECALLED] * target.adds_search
        target.warm_up()
        return statistics.median(target.ask(content, *words).first_token for _ in range(count))

    targets = _targets(bench)
    direct = {way: bench.rig.direct(*way) for way in map(_without_proxy, targets.values())}
    for label, amount in {"10 KB": (10 * KB, 1)}.items() if bench.tiny else _SIZES.items():
        trials = {key: partial(trial, t, *amount) for key, t in (targets | direct).items()}
        found = bench.medians(trials)
        added = {key: found[key] - found[_without_proxy(t)] for key, t in targets.items()}
        _compare(f"Added delay to the first token at {label}, ms", added, ms)


def cpu(bench):
    events = 20 if bench.tiny else 250

    def trial(target):
        def cost(more):
            script = Script(int(target.adds_search), 0, INSTANT.answer + more, pace_ms=2).afresh()
            content, before = target.request(script), cpu_seconds(target.process)
            target.ask(content, *[f"[search: {query}]" for query in script.queries])
            # What a proxy does after the reply, such as logging it, is a part of its cost.
            time.sleep(0.03)
            return cpu_seconds(target.process) - before

        target.hang_up()
        cost(0)
        return (cost(events) - cost(0)) / events

    found = bench.medians({key: partial(trial, t) for key, t in _targets(bench).items()})
    _compare("CPU per event, 2 ms apart, µs", found, lambda seconds: f"{seconds * 1e6:.0f}")


def stalls(bench):
    size, paced = (10 * KB, Script(pace_ms=5)) if bench.tiny else (8 * MB, Script(0, 0, 120, 0, 5))

    def trial(target):
        other, large = replace(target, _connection=None), target.request(_BRIEF, size)
        target.warm_up()
        other.warm_up()
        with ThreadPoolExecutor(1) as pool:
            stream = pool.submit(other.ask, other.request(paced))
            # The other stream must have begun, or a stall would only put off its start.
            time.sleep(0.1 * (not bench.tiny))
            target.ask(large)
            while not stream.done():
                target.ask(large)
        other.hang_up()
        return stream.result().longest_gap

    trials = {key: partial(trial, target) for key, target in _targets(bench).items()}
    # It stalls for many seconds, which would make the run a minute longer.
    trials.pop(_ROUTER, None)
    found = bench.medians({**trials, "direct": partial(trial, bench.rig.direct("chat"))})
    title = "Longest gap in a stream paced at 5 ms while 8 MB requests pass, ms"
    _compare(f"{title} ({ms(found['direct'])} with no proxy)", found, ms)


def _targets(bench):
    targets = {}
    for name, route in ROUTES.items():
        targets[_URL, name] = bench.rig.ours.by_base_url(route)
        targets[_PROXY, name] = bench.rig.ours.by_proxy(route)
    for target in targets.values():
        for script in EARLIER_TURNS:
            target.send(target.request(script)).check(LAST, script.call_id)
    if bench.peers:
        targets |= {_litellm_key(route): bench.peers.litellm(route) for route in ROUTES.values()}
        targets[_ROUTER] = bench.peers.router
    return targets


def _litellm_key(route):
    return _LITELLM, route.form, route.upstream_form


def _without_proxy(target):
    return target.form, "tls" if target.proxy_port else "plain"


def _compare(title, found, show):
    rows = []
    for name, route in ROUTES.items():
        ours = found[_URL, name], found[_PROXY, name]
        peers = found.get(_litellm_key(route)), found.get(_ROUTER)
        figures = (None if figure is None else show(figure) for figure in (*ours, *peers))
        rows.append([name, *figures, *(ratio(our, peer) for peer in peers for our in ours)])
    shares = (f"{our} / {peer}" for peer in (_LITELLM, "router") for our in ("URL", "Proxy"))
    table(title, ["Route", _URL, _PROXY, _LITELLM, _ROUTER, *shares], rows)
