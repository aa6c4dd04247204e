"""The sender, without a socket."""

import asyncio
from contextlib import suppress

import pytest

from channels.channel import Channel
from channels.table import Table
from channels.urls import BaseUrl
from markers.record import Record
from markers.recorder import Recorder
from seekproxy.upstream.exchange import Exchange
from seekproxy.upstream.experience import Knowledge
from seekproxy.upstream.http import Outgoing, Reply
from seekproxy.upstream.intake import Intake, Surroundings
from seekproxy.upstream.loopback import Outlet
from tests.sdks import PATHS, body
from tests.simulator.script import encode

GATEWAY = BaseUrl.parse("https://gateway.example")
WORDS = b'data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}\n\n'


class Scripted(Reply):
    def __init__(self, *, hangs):
        super().__init__(200, "", [])
        self._chunks, self._hangs = [WORDS], hangs

    async def _receive(self):
        if not self._chunks and self._hangs:
            asyncio.current_task().cancel()
            await asyncio.sleep(0)
        return self._chunks.pop() if self._chunks else b""

    def close(self):
        pass


@pytest.mark.parametrize("hangs", [False, True], ids=["ended", "cancelled"])
def test_a_request_kept_for_a_late_refusal_is_let_go_at_the_end(hangs):
    async def send(request):
        return Scripted(hangs=hangs)

    table, recorder = Table((Channel("mine", GATEWAY),)), Recorder(Record("mine", "chat"), [])
    request = Outgoing("POST", GATEWAY, PATHS["chat"], [], encode(body("chat", stream=True)))
    endpoint = table.endpoint(*GATEWAY.origin, PATHS["chat"])
    intake = Intake(request, endpoint, Surroundings(table, Knowledge(), send, [], True), recorder)
    outlet = Outlet()
    outlet.has_room.set()
    with suppress(asyncio.CancelledError):
        asyncio.run(Exchange(intake, send, outlet, recorder, lambda sent: None).run())
    assert (recorder.record.used.trust, outlet.head[0]) == ("unverified", 200)
    assert intake.request.body == b""
