"""A client's request, read far enough to find its channel and hand it to that channel's ladder."""

import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from channels.table import Endpoint, Table
from markers.recorder import Recorder
from seekproxy.relay.research import Caller, Limits, Research
from seekproxy.upstream import own_search
from seekproxy.upstream.experience import Knowledge
from seekproxy.upstream.http import Outgoing, Send, fetch, header, without
from seekproxy.upstream.ladder import ChannelRequest, Ladder, Unavailable
from seekproxy.upstream.patch import repair_for_plain
from seekproxy.upstream.plan import Offer, Plan, Skip
from seekproxy.wire.codec import dumps, skim
from seekproxy.wire.compression import decompress
from seekproxy.wire.errors import describe_fault
from seekproxy.wire.formats import FORMATS
from seekproxy.wire.limits import MAX_REQUEST, TooLarge
from seekproxy.wire.turns import Turn

HEADER = "X-Seekproxy"
# Claude Code configs put a context size after the name: deepseek-flash-nosearch[1m].
_NO_SEARCH = re.compile(r"-nosearch(?=(\[\w+\])?$)", re.IGNORECASE)


@dataclass(frozen=True)
class Surroundings:
    table: Table
    knowledge: Knowledge
    send: Send
    client_keys: list[str] = field(repr=False)
    """Authorization first."""
    client_is_trusted: bool
    """Whether the keys in the proxy's own environment may serve this client."""


class Intake:
    def __init__(
        self, request: Outgoing, endpoint: Endpoint | None, around: Surroundings, recorder: Recorder
    ) -> None:
        self.request = replace(request, headers=without(request.headers, HEADER.lower()))
        self.streams = False
        is_off = header(request.headers, HEADER.lower()).strip().lower() == "off"
        self._opt_out = f"{HEADER} is off" if is_off else None
        self._endpoint = endpoint
        self._around = around
        self._recorder = recorder
        self._changes_for_the_suffix: list[str] = []
        self._ladder: Ladder | None = None
        self._plans = self._all_plans()

    def next_plan(self) -> Plan:
        plan = next(self._plans)
        self._recorder.record.changes[:0] = self._changes_for_the_suffix
        return plan

    def settle(self) -> None:
        """No further plan will be needed. A reply may take minutes, and needs none of the body."""
        # After a hang-up, a thread may still be planning a large request.
        with suppress(ValueError):
            self._plans.close()
        self.request = replace(self.request, body=b"")

    def _all_plans(self) -> Generator[Plan, None, None]:
        """The last one is a `Skip`, which cannot be refused."""
        record = self._recorder.record
        try:
            if self._endpoint:
                yield from self._plans_on(self._endpoint)
        except Exception as fault:
            # Whether the request is odd or we are wrong, upstream gets it as it came.
            record.skipped = f"the request could not be read: {describe_fault(fault)}"
            record.changes = []
        yield Skip(None)

    def refused(self, offer: Offer, status: int, reason: str, *, is_last: bool = False) -> None:
        """With `is_last`, the next plan is the plain request."""
        assert self._ladder
        self._ladder.refused(offer, status, reason, is_last=is_last)

    def worked(self, plan: Plan, round_refusal: str | None, turns: dict[str, Turn]) -> None:
        if self._ladder:
            self._ladder.worked(plan, round_refusal, turns)

    def _plans_on(self, endpoint: Endpoint) -> Iterator[Plan]:
        request, record = self.request, self._recorder.record
        content = decompress(request.body, header(request.headers, "content-encoding"), MAX_REQUEST)
        if len(content) > MAX_REQUEST:
            raise TooLarge("the request", MAX_REQUEST)
        body, in_its_format = skim(content), FORMATS[endpoint.format].request
        if _NO_SEARCH.search(body["model"]):
            self._opt_out = "the model's name ends in -nosearch"
            body["model"] = _NO_SEARCH.sub("", body["model"])
            self._changes_for_the_suffix.append("Took -nosearch off the model's name.")
            if own_search.take_out(in_its_format(body, content)):
                self._changes_for_the_suffix.append("Removed the client's own search tool.")
            content, headers = dumps(body), without(request.headers, "content-encoding")
            self.request = replace(request, headers=headers, body=content)
        route = endpoint.route(body["model"])
        record.model, self.streams = self._recorder.clean(body["model"]), body.get("stream") is True
        if not route and endpoint.may_search:
            record.on_channel, record.skipped = False, f"the model {record.model} is on no channel"
        if not (route and endpoint.may_search):
            # Earlier replies in the conversation may have come through us all the same.
            repaired = repair_for_plain(in_its_format(body, content), route)
            yield Skip(dumps(body) if repaired else None)
            return
        record.source = route.channel.source
        make = partial(in_its_format, content=content, thinks_by_default=route.thinks_by_default)
        relay = self._around.table.relay
        asked = ChannelRequest(
            route,
            url=f"{request.origin}{request.target.partition('?')[0]}",
            client_keys=self._around.client_keys,
            opt_out=self._opt_out,
            engines_named=bool(relay and relay.engines),
            start_research=self._start_research,
        )
        self._ladder = Ladder(asked, self._around.knowledge, self._recorder)
        yield from self._ladder.plans(make(body), lambda: make(skim(content)))

    def _start_research(self, limits: Limits, page_limits: Limits) -> tuple[Research, int]:
        around = self._around
        if not (settings := around.table.relay):
            raise Unavailable("the relay section of the config is wrong")
        key = next(iter(around.client_keys), None)
        caller = Caller(self.request.origin, key, around.client_is_trusted, limits, page_limits)
        research = Research(
            settings, caller, partial(fetch, around.send), around.knowledge.cooldowns
        )
        if research.unavailable:
            raise Unavailable(research.unavailable)
        return research, min(settings.max_calls, limits.max_calls or settings.max_calls)
