"""One call, put to one engine after another until one answers."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic

from markers.lines import one_line
from markers.redaction import scrub
from seekproxy.relay.accounts import Account, Unusable
from seekproxy.relay.cooldowns import Cooldown, Cooldowns
from seekproxy.relay.engines import refusals
from seekproxy.relay.engines.engine import Answer, Api, Document, Question, no_page
from seekproxy.relay.engines.refusals import BROKEN, SLOW_PAGE, Refusal
from seekproxy.relay.transport import Fetch, Unreachable
from seekproxy.wire.codec import MALFORMED

SEARCH, PAGES = "search", "pages"

RETRY_PAUSES = (0.25, 1.0)
SECONDS_BEFORE_THE_NEXT = 15.0
SECONDS_FOR_THE_LAST = 30.0
_MAX_QUOTE = 200


@dataclass(frozen=True)
class EngineCall(Generic[Question, Answer]):
    """The call as one engine would get it."""

    account: Account
    api: Api[Question, Answer]
    question: Question


@dataclass
class Result(Generic[Question, Answer]):
    answered: tuple[EngineCall[Question, Answer], Answer] | None = None
    notes: list[str] = field(default_factory=list)
    """The engines that were passed over, and why."""
    code: str = "unavailable"
    complaint: str = ""
    """What an engine said against this very query or page, which `code` then names."""


class Fallback:
    """One for each reply."""

    def __init__(self, fetch: Fetch, cooldowns: Cooldowns, secrets: list[str]) -> None:
        self._fetch = fetch
        self._cooldowns = cooldowns
        self._secrets = secrets
        self._given_up: dict[Account, str] = {}

    def ruled_out(self, account: Account, kind: str) -> str | None:
        """Why the engine will not be asked, even if no other is left."""
        if reason := self._given_up.get(account):
            return reason
        cooldown = self._cooldowns.get(account, kind)
        return cooldown.reason if cooldown and cooldown.binding else None

    async def ask(
        self, kind: str, calls: Sequence[EngineCall[Question, Answer] | Unusable]
    ) -> Result[Question, Answer]:
        result: Result[Question, Answer] = Result()
        last_resorts = []
        for place, call in enumerate(calls, 1):
            if isinstance(call, Unusable):
                result.notes.append(call.reason)
            elif reason := self.ruled_out(call.account, kind):
                result.notes.append(reason)
            elif cooldown := self._cooldowns.get(call.account, kind):
                result.notes.append(cooldown.reason)
                last_resorts.append((call, cooldown.reason))
            else:
                is_last = not any(self._is_ready(other, kind) for other in calls[place:])
                if await self._try(kind, call, is_last, result):
                    return result
        for place, (call, note) in enumerate(last_resorts, 1):
            if not self.ruled_out(call.account, kind):
                result.notes.remove(note)
                if await self._try(kind, call, place == len(last_resorts), result):
                    break
        return result

    def _is_ready(self, call: EngineCall[Question, Answer] | Unusable, kind: str) -> bool:
        return isinstance(call, EngineCall) and not (
            self.ruled_out(call.account, kind) or self._cooldowns.get(call.account, kind)
        )

    async def _try(
        self,
        kind: str,
        call: EngineCall[Question, Answer],
        is_last: bool,
        result: Result[Question, Answer],
    ) -> bool:
        try:
            async with asyncio.timeout(
                SECONDS_FOR_THE_LAST if is_last else SECONDS_BEFORE_THE_NEXT
            ):
                answer = await self._send_and_retry(call, RETRY_PAUSES if is_last else ())
        except TimeoutError:
            refusal = Refusal(BROKEN if kind == SEARCH else SLOW_PAGE, "did not answer in time")
        except Refusal as raised:
            refusal = raised
        else:
            self._cooldowns.recovered(call.account, kind)
            result.answered = call, answer
            return True
        reason = self._remember(call.account, kind, refusal)
        result.notes.append(reason)
        if not result.complaint and refusal.cause.code != "unavailable":
            result.code, result.complaint = refusal.cause.code, reason
        return False

    async def _send_and_retry(
        self, call: EngineCall[Question, Answer], pauses: Sequence[float]
    ) -> Answer:
        for pause in pauses:
            try:
                return await self._send(call)
            except Refusal as refusal:
                wait = refusal.wait or 0
                if not refusal.cause.retry or wait > max(pauses):
                    raise
            await asyncio.sleep(max(pause, wait))
        return await self._send(call)

    async def _send(self, call: EngineCall[Question, Answer]) -> Answer:
        api, endpoint = call.api, call.account.endpoint
        try:
            reply = await self._fetch(api.request(endpoint, call.question))
        except Unreachable as failure:
            raise Refusal(BROKEN, "could not be reached", str(failure)) from None
        if reply.status != 200:
            raise refusals.of_status(reply, api.causes, keyless=not endpoint.key)
        try:
            answer = api.read(reply.body)
        except MALFORMED:
            raise Refusal(
                BROKEN, "gave an answer that could not be read", refusals.quote(reply)
            ) from None
        if isinstance(answer, Document) and not answer.text.strip():
            raise no_page("it has no text")
        return answer

    def _remember(self, account: Account, kind: str, refusal: Refusal) -> str:
        cause, event = refusal.cause, f"{account.name} {refusal.summary}"
        hint = f" ({cause.hint})" if cause.hint else ""
        if cause.cooldown:
            seconds = cause.cooldown if refusal.wait is None else refusal.wait
            reason = f"{event} earlier, and is cooling down{hint}"
            self._cooldowns.start(
                account, kind, Cooldown(reason, seconds, refusal.wait is not None)
            )
        quote = one_line(scrub(refusal.quote, self._secrets, shortest=1), _MAX_QUOTE)
        reason = f"{event}: {quote}{hint}" if quote else f"{event}{hint}"
        if cause.lasting:
            self._given_up[account] = reason
        return reason
