"""The conversation inside one reply: ask the model, run its searches, ask again.

It knows no format. `Rounds` tells it of the model's calls, and tells the client of them.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import Protocol

from markers.lines import Action
from markers.redaction import SHORTEST_FOR_THE_WEB, scrub
from seekproxy.relay import functions
from seekproxy.relay.research import Outcome, Research, failed
from seekproxy.wire.actions import read_object
from seekproxy.wire.codec import Json
from seekproxy.wire.reply import MarkingRewriter
from seekproxy.wire.request import Request
from seekproxy.wire.rounds import FunctionCall, Rounds

ANSWER_NOW = "No more searches or pages are available in this reply. Answer now with what you have."


class Refused(Exception):
    """Upstream would not take a request, and what we put into it may be the cause."""


class Connection(Protocol):
    """The relay's connection to the model on one side, and to the client on the other."""

    async def ask(self, body: Json) -> None:
        """Send a further round, and feed its reply to the rounds. May raise Refused."""

    async def wait(self, task: asyncio.Task[Outcome]) -> None:
        """Keep the client's connection alive until the task is done."""


@dataclass
class _Running:
    item_id: str
    action: Action
    task: asyncio.Task[Outcome]


class Relay:
    def __init__(
        self,
        request: Request,
        research: Research,
        max_calls: int,
        rounds: type[Rounds],
        rewriter: MarkingRewriter,
        *,
        fills_in_thinking: bool,
    ) -> None:
        """The request is the first round's, with our functions as its last tools."""
        self._request = request
        self._research = research
        self._calls_left = max_calls
        self._rewriter = rewriter
        self._fills_in_thinking = fills_in_thinking
        self._first_history = request.history
        self._offered = len(functions.declarations(request, reads_pages=research.reads_pages))
        self.rounds = rounds(rewriter, functions.NAMES, self._on_call)
        self._running: list[_Running | None] = []
        """For each call of this round. None for one past the limit."""
        self.turn: list[Json] = []
        """All that the model wrote and read, to be put back when the reply is replayed."""
        self.item_ids: list[str] = []
        self.refusal: str | None = None
        self.may_be_stored = request.setting("store") is not False

    async def converse(self, connection: Connection) -> None:
        """Go on from the first round, which has been read, to the end of the reply."""
        rounds = self.rounds
        while not (self._rewriter.ended or rounds.passes_through):
            this, ran_nothing = rounds.round, not any(self._running)
            results = await self._results(connection)
            is_empty = not (this.calls or this.has_text or this.has_client_calls)
            if not is_empty:
                self.turn += rounds.entries(results)
            if this.has_client_calls or this.cut_off or (this.has_text and not this.calls):
                rounds.end()
                return
            if ran_nothing and not self._withdraw_functions():
                rounds.fail("the model gave no answer after its searches")
                return
            if results:
                # Only this reply is told so. What is remembered must not stop later searches.
                results[-1] += "" if self._calls_left else f"\n\n{ANSWER_NOW}"
                self._request.append(rounds.entries(results))
            await self._ask(connection)

    async def answer_alone(self, connection: Connection, query: str) -> str:
        """Run one search that no model asked for, and give its results as text."""
        self._start(functions.SEARCH, {"query": self._without_keys(query)})
        return (await self._results(connection))[0]

    def close(self) -> None:
        for running in filter(None, self._running):
            running.task.cancel()
        self._research.close()

    def _on_call(self, call: FunctionCall) -> None:
        self._start(call.name, read_object(self._without_keys(call.arguments)) or {})

    def _without_keys(self, text: str) -> str:
        """A model searches for error messages, and those quote keys."""
        return scrub(text, self._rewriter.recorder.keys, SHORTEST_FOR_THE_WEB)

    def _start(self, name: str, arguments: Json) -> None:
        if not self._calls_left:
            self._rewriter.recorder.note("the model asked for more calls than it may make")
            self._running.append(None)
            return
        self._calls_left -= 1
        item_id, action = self.rounds.new_item_id(), functions.action_of(name, arguments)
        task = asyncio.create_task(self._run(item_id, name, arguments))
        self._running.append(_Running(item_id, action, task))
        self.item_ids.append(item_id)
        self.rounds.report_start(item_id, action)

    async def _run(self, item_id: str, name: str, arguments: Json) -> Outcome:
        start, query = time.monotonic(), arguments.get("query")
        if name == functions.SEARCH:
            outcome = await self._research.search(query)
        else:
            url, offset = arguments.get("url"), arguments.get("offset")
            outcome = await self._research.open_page(url, query, offset)
        recorder = self._rewriter.recorder
        recorder.call_served(item_id, outcome.engine, time.monotonic() - start)
        recorder.record.paid_calls += outcome.paid_calls
        for note in outcome.notes:
            recorder.note(note)
        return outcome

    async def _results(self, connection: Connection) -> list[str]:
        results, unavailable = [], None
        for running in self._running:
            outcome = failed("max_calls", "This call was not run.")
            if running:
                await connection.wait(running.task)
                outcome = running.task.result()
                self.rounds.report_end(
                    running.item_id, running.action, outcome.pages, outcome.failure
                )
            results.append(outcome.text)
            unavailable = unavailable or outcome.unavailable
        self._running = []
        if unavailable:
            self._announce_unavailable(unavailable)
        return results

    async def _ask(self, connection: Connection) -> None:
        self.rounds.next_round()
        if self._fills_in_thinking and self._request.thinks:
            self._request.supply_thinking()
        try:
            await connection.ask(self._request.body)
        except Refused as refusal:
            if self.refusal:
                self.rounds.fail(str(refusal))
                return
            # The reply has begun, so no other way can be tried. The model answers without results.
            self.refusal, self.turn = str(refusal), []
            self._request.body[self._request.history_key] = self._first_history
            self._announce_unavailable(self.refusal)
            await self._ask(connection)

    def _announce_unavailable(self, reason: str) -> None:
        self._rewriter.withdraw_search(reason)
        self._withdraw_functions()

    def _withdraw_functions(self) -> bool:
        """False if they were gone already."""
        offered, self._offered, self._calls_left = self._offered, 0, 0
        if offered:
            self._request.set_tools(self._request.tools[:-offered])
        return bool(offered)
