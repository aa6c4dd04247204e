"""What a user waits for: round trips, the model's tokens and the engine."""

import re
import time
from dataclasses import replace
from functools import partial

from bench.distance import ROUND_TRIP
from bench.routes import ROUTES
from bench.script import INSTANT, RESEARCH, proof_of
from bench.trials import ms, ratio, table
from bench.workloads import KB, web_search_request

# Longer than the 4 seconds after which Node's fetch drops an idle connection.
_PAUSE_SECONDS = 5
_ANY_SIGN = r'web_search_call|"type": ?"server_tool_use"|\[search: '


def first_token(bench):
    rig, route = bench.rig, ROUTES["Chat"]

    def twice(target, pause, hangs_up=True):
        content = target.request(INSTANT, 100 * KB)
        target.hang_up()
        cold = target.ask(content).first_token
        if hangs_up:
            target.hang_up()
        time.sleep(pause)
        return cold, target.ask(content).first_token

    def newly_started(interface):
        with rig.run() as ours:
            target = getattr(ours, interface)(route, "far")
            return twice(target, 0 if bench.tiny else _PAUSE_SECONDS)

    direct = rig.direct("chat", "far")
    found = bench.medians(
        {
            "No proxy": partial(twice, direct, 0),
            "seekproxy, as a proxy": partial(newly_started, "by_proxy"),
            "seekproxy, by base URL": partial(newly_started, "by_base_url"),
            "No proxy, a client that keeps its connection": partial(twice, direct, 0, False),
        }
    )
    plain_cold, plain = found["No proxy"]
    table(
        f"First token over TLS with a round trip of {ms(ROUND_TRIP)} ms",
        ["", "After a pause, ms", "Of no proxy", "The very first request, ms", "Of no proxy"],
        [
            [name, ms(later), ratio(later, plain), ms(cold), ratio(cold, plain_cold)]
            for name, (cold, later) in found.items()
        ],
    )


def relayed_reply(bench):
    script = _research(bench)

    def trial(target):
        fresh = script.afresh()
        target.warm_up()
        heard = target.ask(target.request(fresh, declares_search=target.form != "chat"))
        query = heard.when("|".join(map(re.escape, fresh.queries)))
        return heard.when(_ANY_SIGN), query, heard.first_token

    ours = {
        f"seekproxy, {name}": bench.rig.ours.by_base_url(route)
        for name, route in ROUTES.items()
        if route.channel == "relay"
    }
    peers = bench.searching_peers("responses")
    for target in (ours | peers).values():
        # Each loads some code at its first search.
        target.warm_up()
        quick = replace(INSTANT, searches=1).afresh()
        target.ask(target.request(quick, declares_search=target.form != "chat"))
    found = bench.medians({name: partial(trial, t) for name, t in (ours | peers).items()})
    ideal = script.afresh()
    found = {"The script itself": (None, ideal.ideal_search, ideal.ideal_answer), **found}
    found = {name: (*times, times[2] - ideal.ideal_answer) for name, times in found.items()}
    like_for_like = found["seekproxy, Relay on Responses"]
    table(
        "A relayed reply with three parallel searches, ms",
        ["", "First sign of a search", "First query shown", "Answer's first token", "Added"],
        [
            *([name, *map(ms, times)] for name, times in found.items()),
            *(
                [f"seekproxy on Responses / {name}", *map(ratio, like_for_like, found[name])]
                for name in peers
            ),
        ],
    )


def web_search(bench):
    def trial(target, script):
        (query,) = replace(script, searches=1).afresh().queries
        target.hang_up()
        heard = target.send(web_search_request(target.model, query))
        return heard.check(proof_of(query), "message_stop").end

    targets = {"seekproxy": bench.rig.ours.by_base_url(ROUTES["Relay on Messages"])}
    targets |= bench.searching_peers("messages")
    for target in targets.values():
        trial(target, INSTANT)
    script = _research(bench)
    found = bench.medians({name: partial(trial, t, script) for name, t in targets.items()})
    table(
        f"Claude Code's WebSearch, with an engine that takes {script.engine_ms} ms",
        ["", "Start to end, ms", "seekproxy's share"],
        [[name, ms(end), ratio(found["seekproxy"], end)] for name, end in found.items()],
    )


def _research(bench):
    return replace(RESEARCH, wait_ms=1, pace_ms=1, engine_ms=1) if bench.tiny else RESEARCH
