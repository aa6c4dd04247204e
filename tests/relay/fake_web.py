"""A `Fetch` that the engines' stand-ins answer, without a socket."""

import asyncio

from channels.relay import EngineChoice, RelaySettings
from channels.urls import BaseUrl
from seekproxy.relay.research import Caller, Cooldowns, Limits, Research
from seekproxy.relay.transport import HttpReply
from tests.simulator import web_apis
from tests.simulator.server import Request

CLIENT_KEY = "sk-of-the-client-0001"
ENGINE_KEY = "sk-of-the-engine-0002"


def named(name, base=None, key_env=None):
    return EngineChoice(name, base and BaseUrl.parse(base), key_env)


def keyed(name, base=None):
    return named(name, base, "ENGINE_KEY")


SEARXNG = named("searxng", "http://localhost:8888")


class FakeWeb:
    def __init__(self):
        self.requests = []
        self.replies = {}
        """By engine: a Raw, an exception, or a function of the request that gives one."""
        self.hits = self.page = None
        self.gate = None
        """An asyncio.Event for which every request waits."""
        self.now = 0
        self.cooldowns = Cooldowns(lambda: self.now)

    @property
    def asked(self):
        return [web_apis.call_of(request)[0] for request in self.requests]

    def research(
        self,
        *engines,
        origin="https://gateway.example",
        key=CLIENT_KEY,
        trusted=True,
        allowed=(),
        blocked=(),
        **settings,
    ):
        choices = tuple(named(e) if isinstance(e, str) else e for e in engines)
        caller = Caller(BaseUrl.parse(origin), key, trusted, Limits(allowed, blocked))
        return Research(
            RelaySettings(engines=choices, **settings), caller, self.fetch, self.cooldowns
        )

    def search(self, *engines, query="q", **options):
        return asyncio.run(self.research(*engines, **options).search(query))

    def read(self, *engines, url="https://a.example/p", query=None, offset=None, **options):
        return asyncio.run(self.research(*engines, **options).open_page(url, query, offset))

    async def fetch(self, sent):
        headers = {name.lower(): value for name, value in sent.headers.items()}
        headers["host"] = sent.base.authority
        request = Request(sent.method, sent.base.path + sent.target, headers, sent.body or b"")
        self.requests.append(request)
        if self.gate:
            await self.gate.wait()
        raw = self.replies.get(web_apis.call_of(request)[0])
        raw = raw(request) if callable(raw) else raw
        if isinstance(raw, Exception):
            raise raw
        raw = raw or web_apis.answer(request, self.hits, self.page)
        headers = {name.lower(): value for name, value in raw.headers.items()}
        return HttpReply(raw.status, headers, b"".join(raw.pieces))
