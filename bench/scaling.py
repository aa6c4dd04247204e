"""Time and memory of one exchange at a usual size and at ten times that, in this process."""

import asyncio
import gc
import time
import tracemalloc
from functools import partial
from urllib.parse import parse_qs, urlsplit

from bench import model, routes
from bench.client import KEY, Heard
from bench.script import FIRST, INSTANT, LAST, OFFERED, RECALLED, Script
from bench.trials import ms, table
from bench.workloads import KB, MB, request
from channels.schema import Reading
from channels.urls import BaseUrl
from channels.ways import ENDPOINTS
from markers.record import Record
from markers.recorder import Recorder
from seekproxy.upstream.exchange import Exchange
from seekproxy.upstream.experience import Knowledge
from seekproxy.upstream.http import Outgoing, Reply
from seekproxy.upstream.intake import Intake, Surroundings
from tests.sdks import FLASH

# Nothing connects to it: `_Exchanges._send` answers every request.
_ORIGIN = "http://127.0.0.1:1"
_PACKET = 1400


class _Canned(Reply):
    def __init__(self, kind, pieces):
        super().__init__(200, "OK", [("Content-Type", kind)])
        self._rest = iter(pieces)

    async def _receive(self):
        return next(self._rest, b"")

    def close(self):
        pass


class _Listener:
    """It keeps the reply only when asked to, since that memory would count as the proxy's."""

    def __init__(self, keeps):
        self.pieces, self._keeps = [], keeps

    def begin(self, status, reason, headers):
        pass

    async def write(self, data):
        if self._keeps:
            self.pieces.append((0, data))

    def has_its_ending(self):
        pass


class _Exchanges:
    def __init__(self, route):
        self._route, self._replies, self._round = route, [], 0
        table = Reading(routes.config({"plain": _ORIGIN}, _ORIGIN)).table
        self._around = Surroundings(table, Knowledge(), self._send, [KEY], True)

    async def cost(self, rounds, script, size=KB, stream=True):
        content = request(self._route.form, FLASH, script, size, stream=stream)
        words = [f"[search: {query}]" for query in script.queries] + [RECALLED] * (size > KB)
        (await self.record(content)).check(FIRST, LAST, OFFERED, *words)
        times = []
        for _ in range(rounds):
            gc.collect()
            start = time.process_time()
            await self._exchange(content, _Listener(keeps=False))
            times.append(time.process_time() - start)
        tracemalloc.start()
        await self._exchange(content, _Listener(keeps=False))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return sorted(times)[rounds // 2], peak

    async def record(self, content):
        """The stand-ins work only now. Measured runs get the same replies again."""
        self._replies, listener = [], _Listener(keeps=True)
        await self._exchange(content, listener)
        return Heard(listener.pieces)

    async def _exchange(self, content, listener):
        route, origin, self._round = self._route, BaseUrl.parse(_ORIGIN), 0
        path = f"/{route.channel}/v1{ENDPOINTS[route.form]}"
        endpoint = self._around.table.endpoint(*origin.origin, path)
        recorder = Recorder(Record(route.channel, route.form), [KEY])
        intake = Intake(
            Outgoing("POST", origin, path, [], content), endpoint, self._around, recorder
        )
        await Exchange(intake, self._send, listener, recorder, lambda _: None).run()

    async def _send(self, outgoing):
        if self._round == len(self._replies):
            self._replies.append(self._reply_to(outgoing))
        self._round += 1
        return _Canned(*self._replies[self._round - 1])

    def _reply_to(self, outgoing):
        if query := parse_qs(urlsplit(outgoing.target).query).get("q"):
            return "application/json", [model.hits(query[0])]
        route = self._route
        kind, timed = model.reply(route.upstream_form, outgoing.body, route.channel != "relay")
        return kind, [
            piece[start : start + _PACKET]
            for _, piece in timed
            for start in range(0, len(piece), _PACKET)
        ]


def scaling(bench):
    size, tokens = (10 * KB, 10) if bench.tiny else (MB, 500)

    def answer(scale):
        return Script(searches=3, thinking=tokens * scale // 2, answer=tokens * scale)

    kinds = {
        "request of 1 MB": lambda scale: (INSTANT, size * scale),
        "stream of 750 tokens": lambda scale: (answer(scale),),
        "whole reply of 750 tokens": lambda scale: (answer(scale), KB, False),
    }

    async def row(name, kind):
        exchanges = _Exchanges(route := routes.ROUTES[name])
        for script in routes.EARLIER_TURNS:
            await exchanges.record(request(route.form, FLASH, script))
        cost = partial(exchanges.cost, bench.rounds)
        (usual, peak), (more, more_peak) = [await cost(*kinds[kind](scale)) for scale in (1, 10)]
        growth = f"{more / usual:.1f}", f"{more_peak / peak:.1f}"
        return [f"{name}, {kind}", ms(usual), f"{peak / MB:.2f}", *growth]

    # The proxy does the same, so that no collection walks what it has imported.
    gc.freeze()
    rows = [asyncio.run(row(name, kind)) for kind in kinds for name in routes.ROUTES]
    gc.unfreeze()
    head = ["Usual size", "CPU, ms", "Peak, MB", "CPU at ten times", "Peak at ten times"]
    table("Growth, where 10 is linear", head, rows)
