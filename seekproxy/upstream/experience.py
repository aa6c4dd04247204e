"""What earlier requests mean for this one, and what this one teaches those that follow."""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial

from channels.ways import Way
from markers.record import Attempt
from seekproxy.relay.research import Cooldowns
from seekproxy.upstream import own_search
from seekproxy.upstream.lessons import Lessons
from seekproxy.upstream.memory import Memory
from seekproxy.upstream.plan import Offer
from seekproxy.wire.codec import dumps
from seekproxy.wire.request import Request
from seekproxy.wire.turns import Recall, Turn, conversation_of

# One such error may be chance, and must cost a conversation neither its way nor its results.
_SERVER_ERROR = 500


@dataclass
class Knowledge:
    """What outlives a request."""

    memory: Memory = field(default_factory=Memory)
    lessons: Lessons = field(default_factory=Lessons)
    cooldowns: Cooldowns = field(default_factory=Cooldowns)


class Experience:
    """It sees only what was learnt with the same keys, at the same URL."""

    def __init__(self, knowledge: Knowledge, keys: list[str], url: str, model: str) -> None:
        self._memory, self._lessons = knowledge.memory, knowledge.lessons
        self._scope = dumps([keys, url])
        self._model = model
        self._shape: Hashable = None
        self._conversation: Hashable = None
        self._refused: list[tuple[Way, list[str], Attempt, bool]] = []

    def recognise(self, request: Request, ladder: list[Way]) -> str | None:
        """Note the request's shape and conversation, and give the id of that conversation's way."""
        settings = tuple(sorted(key for key in request.body if request.sets(key)))
        self._shape = settings, frozenset(map(own_search.kind_of, request.tools)), request.thinks
        opening = conversation_of(request.history)
        conversation = self._hashed(self._model, opening, *(way.id for way in ladder))
        self._conversation = conversation, bool(request.functions)
        return self._lessons.way_of(self._conversation) if request.has_replies else None

    def why_paused(self, way: Way) -> str | None:
        return self._lessons.paused(self._case(way))

    def recall_for(self, way: Way) -> Recall | None:
        return partial(self._memory.recall, self._scope_of(way)) if self._memory else None

    def recall_stored(self, reply_id: str) -> Turn | None:
        """A reply that upstream has stored can be continued by any model, in any way."""
        return self._memory.recall(self._hashed(), reply_id)

    def refused(self, offer: Offer, attempt: Attempt, *, is_last: bool) -> None:
        self._refused.append((offer.way, offer.restored, attempt, is_last))

    def worked(self, way: Way | None, round_refusal: str | None, turns: Mapping[str, Turn]) -> None:
        """Only now is it clear that the refusals were our doing. No way is the plain request."""
        for refused_way, restored, attempt, was_last in self._refused:
            # After the last refusal there was no second try to clear what we had put back.
            if restored and (refused_way is way or was_last) and attempt.status != _SERVER_ERROR:
                for key in restored:
                    self._memory.forget(self._scope_of(refused_way), key)
            elif not restored:
                self._lessons.refused(self._case(refused_way), attempt.reason)
        for key, turn in turns.items():
            scope = self._scope_of(way) if way and not turn.stored_as else self._hashed()
            self._memory.keep(scope, key, turn)
        if not way:
            return
        if round_refusal:
            self._lessons.refused(self._case(way), round_refusal)
            return
        self._lessons.accepted(self._case(way))
        if not any(attempt.status == _SERVER_ERROR for _, _, attempt, _ in self._refused):
            self._lessons.keep_to(self._conversation, way.id)

    def _case(self, way: Way) -> Hashable:
        return self._scope_of(way), self._shape

    def _scope_of(self, way: Way) -> bytes:
        return self._hashed(self._model, way.id)

    def _hashed(self, *more: str) -> bytes:
        return hashlib.sha256(self._scope + dumps(more)).digest()
