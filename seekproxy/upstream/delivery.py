"""The client's one reply, made from what upstream answered to the plan that it accepted."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from markers.recorder import Recorder
from seekproxy.relay.loop import Refused, Relay
from seekproxy.relay.research import Outcome
from seekproxy.relay.transport import Unreachable
from seekproxy.upstream.http import Headers, Reply, without
from seekproxy.upstream.plan import Bridged, Offer, Plan, Relayed
from seekproxy.upstream.refusal import error_words, refusal_in
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.codec import MALFORMED, Json, dumps, get
from seekproxy.wire.errors import describe_fault
from seekproxy.wire.formats import BRIDGES, FORMATS
from seekproxy.wire.messages.rounds import MessagesRounds
from seekproxy.wire.reader import Handling, Reader
from seekproxy.wire.reply import Presentation
from seekproxy.wire.stage import UNREADABLE, Stage, Transcript
from seekproxy.wire.turns import Turn, digest, turn_key

_HEARTBEAT_SECONDS = 0.5
# The first byte of a whole reply fixes its status at 200, so it waits longer than most searches.
_WHOLE_KEEP_ALIVE_SECONDS = 10
_LINGER_SECONDS = 0.25


class Client(Protocol):
    def begin(self, status: int, reason: str, headers: Headers) -> None: ...

    async def write(self, data: bytes) -> None:
        """Returns only when the client has room for more."""

    def has_its_ending(self) -> None:
        """From now on a hang-up is no failure."""


class Delivery:
    def __init__(
        self,
        plan: Plan,
        show: Presentation,
        client: Client,
        recorder: Recorder,
        send_round: Callable[[bytes], Awaitable[Reply]],
        *,
        streams: bool,
    ) -> None:
        self._plan = plan
        self._client = client
        self._recorder = recorder
        self._send_round = send_round
        client_format = FORMATS[recorder.record.format]
        self._format = FORMATS[plan.way.format] if isinstance(plan, Offer) else client_format
        self._writer = client_format.writer(streams=streams)
        self._rewriter = client_format.rewriter(show, recorder, self._writer)
        self._transcript = self._format.fold()
        self._relay: Relay | None = None
        self._handling: Handling = "patched"
        self._stage: Stage = self._rewriter
        if isinstance(plan, Relayed):
            self._relay = Relay(
                plan.request,
                plan.research,
                plan.max_calls,
                self._format.rounds,
                self._rewriter,
                fills_in_thinking=plan.route.fills_in_thinking,
            )
            self._handling, self._stage = "relayed", self._relay.rounds
        elif isinstance(plan, Bridged) and isinstance(self._rewriter, ChatReply):
            self._handling, self._stage = "bridged", BRIDGES[plan.way.format](self._rewriter)
        if isinstance(plan, Offer) and plan.position and not self._relay:
            self._stage = Transcript(self._transcript, self._stage)
        self._headers: Headers | None = []
        """None once they have gone out."""
        self._failure_status: int | None = None if self._handling == "patched" else 502
        self._last_sign_of_life = time.monotonic()
        self.on_ending: Callable[[], None] | None = None
        """Called once, before the client gets the end of a reply, since it may then ask again."""

    @property
    def late_refusal(self) -> str | None:
        return self._relay.refusal if self._relay else None

    async def run(self, reply: Reply) -> None:
        self._headers = reply.headers
        try:
            reader = await self._read(reply)
            if self._relay and not reader.gave_up:
                try:
                    await self._relay.converse(self)
                except MALFORMED as fault:
                    self._on_fault(fault)
                    self._stage.fail(UNREADABLE)
            await self._finish()
        finally:
            if self._relay:
                self._relay.close()

    async def run_without_model(self, query: str) -> None:
        rounds = self._stage
        assert self._relay and isinstance(rounds, MessagesRounds)
        try:
            rounds.open_without_model(self._recorder.record.model)
            rounds.end_without_model(await self._relay.answer_alone(self, query))
            await self._finish()
        finally:
            self._relay.close()

    def turns_to_remember(self) -> dict[str, Turn]:
        """The reply as upstream wrote it, under each key by which a later request may name it."""
        plan, relay, rewriter = self._plan, self._relay, self._rewriter
        position = plan.position if isinstance(plan, Offer) else None
        if not (position and rewriter.phases.searched) or self._recorder.record.error:
            return {}
        entries = relay.turn if relay else self._transcript.turn()
        request = self._format.request({})
        ours = relay.rounds.names if relay else ()
        calls = [
            call_id
            for call in request.calls_in([*entries])
            if (call_id := get(call, request.call_id_key))
            and get(get(call, "function") or call, "name") not in ours
        ]
        items = relay.item_ids if relay and rewriter.show.keeps_items else []
        turn = Turn(entries, calls, digest("".join(rewriter.answer)))
        turns = {turn_key(first, position): turn for first in (calls or items)[:1]}
        if relay and relay.rounds.reply_id and relay.may_be_stored:
            turns[relay.rounds.reply_id] = Turn(entries, [], "", relay.rounds.stored_as)
        return turns if entries else {}

    async def ask(self, body: Json) -> None:
        await self._flush()
        try:
            reply = await self._send_round(dumps(body))
            try:
                if reason := await refusal_in(reply):
                    raise Refused(reason)
                if reply.status != 200:
                    self._failure_status = reply.status
                    self._stage.fail(
                        f"upstream answered {reply.status}: {await error_words(reply)}"
                    )
                elif (await self._read(reply)).gave_up:
                    self._stage.fail(UNREADABLE)
            finally:
                reply.close()
        except Unreachable as failure:
            self._stage.fail(f"no whole reply came from upstream: {failure}")

    async def wait(self, task: asyncio.Task[Outcome]) -> None:
        while not task.done():
            await self._flush()
            await asyncio.wait([task], timeout=_HEARTBEAT_SECONDS)

    async def _read(self, reply: Reply) -> Reader:
        reader = Reader(
            self._format.fold, self._stage, self._writer, self._handling, self._on_fault
        )
        try:
            while chunk := await reply.read():
                reader.feed(chunk)
                await self._flush()
                if self._relay and self._relay.rounds.holds_an_ending:
                    reader.feed(await _rest_of(reply))
                    break
        except Unreachable as failure:
            self._failure_status = 502
            reader.abort(f"no whole reply came from upstream: {failure}")
        else:
            reader.finish()
        return reader

    async def _finish(self) -> None:
        self._writer.finish(self._on_fault)
        await self._flush(is_last=True)

    async def _flush(self, *, is_last: bool = False) -> None:
        writer, now = self._writer, time.monotonic()
        if writer.streams and writer.has_new_event:
            self._last_sign_of_life = now
        elif not self._rewriter.ended:
            self._keep_alive(now)
        data = writer.take()
        if self._headers is not None and (data or is_last or writer.streams):
            self._begin(self._headers)
        if self.on_ending and (is_last or (self._rewriter.ended and writer.streams)):
            on_ending, self.on_ending = self.on_ending, None
            try:
                on_ending()
            except MALFORMED as fault:
                # A reply that is too odd to be remembered is still the client's answer.
                self._on_fault(fault)
            self._client.has_its_ending()
        if data:
            await self._client.write(data)

    def _keep_alive(self, now: float) -> None:
        """Upstream is busy, but with what the client does not see."""
        quiet = now - self._last_sign_of_life
        if not (self._rewriter.phases.searched or self._handling == "bridged"):
            return
        if self._writer.streams and quiet >= _HEARTBEAT_SECONDS:
            self._rewriter.heartbeat()
            self._last_sign_of_life = now
        elif quiet >= _WHOLE_KEEP_ALIVE_SECONDS:
            self._writer.keep_alive(b"\n")
            self._last_sign_of_life = now

    def _begin(self, headers: Headers) -> None:
        self._headers, streams = None, self._writer.streams
        if self._handling != "patched":
            kind = "text/event-stream" if streams else "application/json"
            headers = [*without(headers, "content-type"), ("Content-Type", kind)]
        has_failed = self._recorder.record.error and not streams
        self._client.begin((has_failed and self._failure_status) or 200, "", headers)

    def _on_fault(self, fault: Exception) -> None:
        self._recorder.note(f"something could not be rewritten: {describe_fault(fault)}")


async def _rest_of(reply: Reply) -> bytes:
    """Reading to the end keeps the connection warm, but some hosts leave it open or break it."""
    with suppress(TimeoutError, Unreachable):
        async with asyncio.timeout(_LINGER_SECONDS):
            return await reply.read_all()
    return b""
