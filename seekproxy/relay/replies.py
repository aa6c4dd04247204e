"""The client's one reply, streamed or whole, in the shape of a native one that searched."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import ClassVar, Protocol

from seekproxy.relay.round import Round
from seekproxy.wire import sse
from seekproxy.wire.body import CUT_SHORT, OnFault
from seekproxy.wire.chat import shapes
from seekproxy.wire.chat.request import STEPS, THINKING_KEYS
from seekproxy.wire.codec import MALFORMED, Json, dumps, loads
from seekproxy.wire.limits import MAX_FRAME, TooLarge


class Client(Protocol):
    async def write(self, data: bytes, status: int = 200) -> None:
        """The status counts only if nothing was written before."""


class Reply(ABC):
    keep_alive: ClassVar[bytes]
    keep_alive_seconds: ClassVar[float]

    def __init__(self, client: Client, on_fault: OnFault) -> None:
        self.client = client
        self.on_fault = on_fault

    @abstractmethod
    async def read(self, upstream: AsyncIterator[bytes]) -> Round | None:
        """Take in one round. None if that settled the client's reply, well or badly."""

    @abstractmethod
    async def report(self, kind: str, **details: object) -> None: ...

    @abstractmethod
    async def finish(self, reason: str | None, usage: Json | None, steps: list[Json]) -> None: ...

    @abstractmethod
    async def fail(self, message: str, status: int = 502) -> None: ...


class StreamedReply(Reply):
    keep_alive = sse.KEEP_ALIVE
    keep_alive_seconds = 1

    def __init__(self, client: Client, on_fault: OnFault) -> None:
        super().__init__(client, on_fault)
        self._first: Json = {}
        self._verbatim = True
        """Until the model calls one of our functions, its frames go out as they came."""
        self._later_round = False
        self._usage_comes_apart = False
        self._failed = False

    async def read(self, upstream: AsyncIterator[bytes]) -> Round | None:
        await self.client.write(b"")
        this, framer = Round(), sse.Framer()
        async for chunk in upstream:
            await self.client.write(b"".join([self._take(f, this) for f in framer.feed(chunk)]))
            if self._failed:
                return None
        if (rest := framer.rest()) and (self._verbatim or sse.is_done(rest) or sse.parse(rest)):
            await self.client.write(self._take(rest, this))
        self._later_round = True
        if self._verbatim or self._failed:
            return None
        if not this.complete:
            await self.fail(CUT_SHORT)
            return None
        return this

    async def report(self, kind: str, **details: object) -> None:
        await self.client.write(sse.unnamed(shapes.web_event(self._first, kind, **details)))

    async def finish(self, reason: str | None, usage: Json | None, steps: list[Json]) -> None:
        last = shapes.chunk(self._first, {STEPS: steps} if steps else {}, reason)
        chunks = [{**last, "usage": usage}]
        if self._usage_comes_apart:
            chunks = [last, {**last, "choices": [], "usage": usage}]
        await self.client.write(b"".join(map(sse.unnamed, chunks)) + sse.DONE)

    async def fail(self, message: str, status: int = 502) -> None:
        # The blank line ends any frame that upstream left unfinished.
        await self.client.write(b"\n\n" + sse.unnamed({**shapes.error(message), "choices": []}))

    def _take(self, frame: bytes, this: Round) -> bytes:
        chunk = sse.parse(frame)
        if chunk is None:
            if sse.is_done(frame):
                this.complete = True
                return frame if self._verbatim else b""
            return frame
        if chunk.get("error"):
            self._failed = True
            return frame
        try:
            return self._rewrite(chunk) if self._absorb(chunk, this) else frame
        except MALFORMED as fault:
            self.on_fault(fault)
            return frame

    def _absorb(self, chunk: Json, this: Round) -> bool:
        """True if the chunk cannot go out as it came."""
        if not self._first.get("id"):
            self._first = dict(chunk)
        if chunk.get("usage"):
            this.usage, self._usage_comes_apart = chunk["usage"], not chunk.get("choices")
        for choice in chunk.get("choices") or ():
            if this.absorb(choice.get("delta") or {}):
                self._verbatim = False
            if choice.get("finish_reason"):
                this.finish_reason, this.complete = choice["finish_reason"], True
        return not self._verbatim

    def _rewrite(self, chunk: Json) -> bytes:
        if not chunk.get("choices"):
            return b""
        choice = chunk["choices"][0]
        delta = choice.get("delta") or {}
        if self._later_round:
            delta.pop("role", None)
        if not any(delta.values()):
            return b""
        choice["finish_reason"] = None
        chunk.pop("usage", None)
        chunk["id"], chunk["created"] = self._first.get("id"), self._first.get("created")
        return sse.unnamed(chunk)


class WholeReply(Reply):
    keep_alive = b"\n"
    # The first keep-alive fixes the status at 200, so it waits longer than most searches take.
    keep_alive_seconds = 10

    def __init__(self, client: Client, on_fault: OnFault) -> None:
        super().__init__(client, on_fault)
        self._replies: list[Json] = []
        self._rounds: list[Round] = []

    async def read(self, upstream: AsyncIterator[bytes]) -> Round | None:
        body = bytearray()
        async for chunk in upstream:
            if not body and chunk.isspace():
                await self.client.write(chunk)
                continue
            body += chunk
            if len(body) > MAX_FRAME:
                raise TooLarge("the reply", MAX_FRAME)
        this = Round()
        try:
            reply = loads(bytes(body))
            choice = reply["choices"][0]
            for index, call in enumerate(choice["message"].get("tool_calls") or ()):
                call["index"] = index
            this.absorb(choice["message"])
        except MALFORMED:
            await self.client.write(bytes(body), 502 if self._rounds else 200)
            return None
        if not self._rounds and not this.our_calls:
            await self.client.write(bytes(body))
            return None
        this.finish_reason, this.usage = choice.get("finish_reason"), reply.get("usage")
        self._replies.append(reply)
        self._rounds.append(this)
        return this

    async def report(self, kind: str, **details: object) -> None:
        """The steps tell all at the end."""

    async def finish(self, reason: str | None, usage: Json | None, steps: list[Json]) -> None:
        reply = {**self._replies[-1], "id": self._replies[0].get("id"), "usage": usage}
        choice = reply["choices"][0]
        choice["finish_reason"] = reason
        message = choice["message"]
        message["content"] = "".join(this.text for this in self._rounds)
        if len(steps) == len(self._rounds):
            for key in THINKING_KEYS:
                message.pop(key, None)
        if steps:
            message[STEPS] = steps
        await self.client.write(dumps(reply))

    async def fail(self, message: str, status: int = 502) -> None:
        await self.client.write(dumps(shapes.error(message)), status)
