"""The client's one reply, made from what upstream answered to the plan that it accepted."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from markers.recorder import Recorder
from seekproxy.relay.loop import Refused, Relay
from seekproxy.relay.research import Outcome
from seekproxy.relay.transport import Unreachable
from seekproxy.upstream.http import Reply
from seekproxy.upstream.lookout import Lookout
from seekproxy.upstream.outflow import HEARTBEAT_SECONDS, Client, Outflow
from seekproxy.upstream.plan import Bridged, Offer, Plan, Relayed
from seekproxy.upstream.refusal import error_words, refusal_in
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.codec import MALFORMED, Json, dumps, get
from seekproxy.wire.errors import describe_fault
from seekproxy.wire.formats import BRIDGES, FORMATS
from seekproxy.wire.messages.rounds import MessagesRounds
from seekproxy.wire.reader import Handling, Reader
from seekproxy.wire.reply import Presentation
from seekproxy.wire.responses.items import plain_name
from seekproxy.wire.rounds import Rounds
from seekproxy.wire.stage import UNREADABLE, Stage, Transcript
from seekproxy.wire.turns import Turn, digest, turn_key

_LINGER_SECONDS = 0.25


class Delivery:
    def __init__(
        self,
        plan: Plan,
        show: Presentation,
        client: Client,
        recorder: Recorder,
        send: Callable[[Plan, bytes | None], Awaitable[Reply]],
        on_ending: Callable[[Plan, str | None, dict[str, Turn]], None],
        *,
        streams: bool,
    ) -> None:
        """`on_ending` gets the plan that served, why a later round was refused, and its turns."""
        self._plan = plan
        self._recorder = recorder
        self._send = send
        self._on_ending = on_ending
        client_format = self._client_format = FORMATS[recorder.record.format]
        self._format = FORMATS[plan.way.format] if isinstance(plan, Offer) else client_format
        self._writer = client_format.writer(streams=streams)
        self._rewriter = client_format.rewriter(show, recorder, self._writer)
        self._transcript = self._format.fold()
        self._relay: Relay | None = None
        self._rounds: Rounds | None = None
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
            self._handling = "relayed"
            self._stage = self._rounds = self._relay.rounds
        elif isinstance(plan, Bridged) and isinstance(self._rewriter, ChatReply):
            self._handling, self._stage = "bridged", BRIDGES[plan.way.format](self._rewriter)
        if isinstance(plan, Offer) and plan.position and not self._relay:
            self._stage = Transcript(self._transcript, self._stage)
        self._lookout: Lookout | None = None
        if isinstance(plan, Offer) and plan.is_in_doubt:
            self._stage = self._lookout = Lookout(plan.way, self._rewriter.phases, self._stage)
        self._outflow = Outflow(client, self._rewriter, self._at_the_ending, self._handling)

    @property
    def has_begun(self) -> bool:
        """Whether the client has had the head, so that no other reply can take this one's place."""
        return self._outflow.has_begun

    async def run(self, reply: Reply) -> str | None:
        """Gives the reason if the reply proves to be a refusal. It is then left without an end."""
        self._outflow.headers = reply.headers
        try:
            reader = await self._read(reply)
            if self._lookout and self._lookout.refusal:
                return self._lookout.refusal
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
        return None

    async def go_on_without_search(self, plain: Plan) -> None:
        """After a refusal in mid-reply, the plain request's answer follows as a further round."""
        assert self._lookout and self._lookout.refusal
        self._rewriter.withdraw_search(self._lookout.refusal)
        rounds = self._client_format.rounds(self._rewriter, (), lambda call: None)
        if self._rewriter.envelope:
            rounds.next_round()
        self._plan, self._format, self._lookout = plain, self._client_format, None
        self._stage, self._rounds, self._handling = rounds, rounds, "relayed"
        try:
            await self._ask(plain.content)
        except Refused as refusal:
            rounds.fail(str(refusal))
        if not (self._rewriter.ended or rounds.passes_through):
            rounds.end()
        await self._finish()

    async def run_without_model(self, query: str) -> None:
        rounds = self._stage
        assert self._relay and isinstance(rounds, MessagesRounds)
        try:
            rounds.open_without_model(self._recorder.record.model)
            rounds.end_without_model(await self._relay.answer_alone(self, query))
            await self._finish()
        finally:
            self._relay.close()

    def _turns(self) -> dict[str, Turn]:
        """The reply as upstream wrote it, under each key by which a later request may name it."""
        plan, relay, rewriter = self._plan, self._relay, self._rewriter
        if not relay and self._rounds and self._rounds.reply_id:
            # The client knows the plain request's answer by the id of the reply that was refused.
            return {self._rounds.reply_id: Turn([], [], "", self._rounds.stored_as)}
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
            and plain_name(get(call, "function") or call) not in ours
        ]
        items = relay.item_ids if relay and rewriter.show.keeps_items else []
        turn = Turn(entries, calls, digest("".join(rewriter.answer)))
        turns = {turn_key(first, position): turn for first in (calls or items)[:1]}
        if relay and relay.rounds.reply_id and relay.may_be_stored:
            turns[relay.rounds.reply_id] = Turn(entries, [], "", relay.rounds.stored_as)
        return turns if entries else {}

    async def ask(self, body: Json) -> None:
        await self._ask(dumps(body))

    async def _ask(self, content: bytes | None) -> None:
        await self._outflow.flush()
        try:
            reply = await self._send(self._plan, content)
            try:
                if reason := await refusal_in(reply):
                    raise Refused(reason)
                if reply.status != 200:
                    self._outflow.failure_status = reply.status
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
            await self._outflow.flush()
            await asyncio.wait([task], timeout=HEARTBEAT_SECONDS)

    async def _read(self, reply: Reply) -> Reader:
        reader = Reader(
            self._format.fold, self._stage, self._writer, self._handling, self._on_fault
        )
        try:
            while chunk := await reply.read():
                reader.feed(chunk)
                if self._lookout and self._lookout.refusal:
                    break
                await self._outflow.flush()
                if self._rounds and self._rounds.holds_an_ending:
                    reader.feed(await _rest_of(reply))
                    break
        except Unreachable as failure:
            self._outflow.failure_status = 502
            reader.abort(f"no whole reply came from upstream: {failure}")
        else:
            reader.finish()
        return reader

    async def _finish(self) -> None:
        self._writer.finish(self._on_fault)
        await self._outflow.flush(is_last=True)

    def _at_the_ending(self) -> None:
        refusal = self._relay.refusal if self._relay else None
        try:
            self._on_ending(self._plan, refusal, self._turns())
        except MALFORMED as fault:
            # A reply that is too odd to be remembered is still the client's answer.
            self._on_fault(fault)

    def _on_fault(self, fault: Exception) -> None:
        self._recorder.note(f"something could not be rewritten: {describe_fault(fault)}")


async def _rest_of(reply: Reply) -> bytes:
    """Reading to the end keeps the connection warm, but some hosts leave it open or break it."""
    with suppress(TimeoutError, Unreachable):
        async with asyncio.timeout(_LINGER_SECONDS):
            return await reply.read_all()
    return b""
