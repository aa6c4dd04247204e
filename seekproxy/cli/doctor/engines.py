"""The check of each engine that the user has named: one search, and one page if it reads pages."""

import asyncio
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from channels.relay import EngineSettings, RelaySettings
from channels.urls import BaseUrl
from seekproxy.cli.doctor.output import show
from seekproxy.relay.engines import ENGINES
from seekproxy.relay.research import Caller, Cooldowns, Research
from seekproxy.relay.transport import Fetch
from seekproxy.upstream.http import Network, fetch
from seekproxy.upstream.pool import Pool

_QUERY = "newest release of Python"
_PAGE = "https://www.python.org/"
_SILENCE_SECONDS = 60
_NO_CLIENT = Caller(BaseUrl("https", "doctor.invalid", 443, ""), None, may_use_environment=True)


@dataclass(frozen=True)
class _Alone(RelaySettings):
    """One engine, without a fallback and without the domain lists, which might bar the page."""

    only: tuple[EngineSettings, ...] = ()

    def engines_in_order(self) -> Iterator[EngineSettings]:
        return iter(self.only)


def check_engines(settings: RelaySettings, proxy_port: int, tls: ssl.SSLContext) -> list[bool]:
    """They are reached through our own proxy, which knows the way through the user's."""
    network = Network(lambda _: tls, lambda _: f"http://127.0.0.1:{proxy_port}", _SILENCE_SECONDS)

    async def check_all() -> list[bool]:
        pool = Pool()
        call = partial(fetch, partial(pool.send, network))
        try:
            return [await _check(engine, call) for engine in settings.engines_in_order()]
        finally:
            await pool.close()

    return asyncio.run(check_all())


async def _check(engine: EngineSettings, call: Fetch) -> bool:
    research = Research(_Alone(only=(engine,)), _NO_CLIENT, call, Cooldowns())
    searches = bool(ENGINES[engine.name].search)
    if searches and research.unavailable:
        show("FAIL", f"engine {engine.name}: {research.unavailable}")
        return False
    outcomes = {"search": await research.search(_QUERY)} if searches else {}
    if research.reads_pages or not searches:
        outcomes["page"] = await research.open_page(_PAGE)
    for what, outcome in outcomes.items():
        detail = "; ".join(outcome.notes) or outcome.unavailable or outcome.failure
        found = outcome.pages[0].url if outcome.pages else ""
        show(
            "FAIL" if outcome.failure else "ok", f"engine {engine.name}, {what}: {found or detail}"
        )
    return not any(outcome.failure for outcome in outcomes.values())
