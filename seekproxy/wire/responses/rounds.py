"""The relay's rounds on Responses."""

from collections.abc import Callable, Collection, Sequence

from markers.lines import Action
from markers.record import Page
from seekproxy.wire import sse
from seekproxy.wire.actions import write_action, write_pages
from seekproxy.wire.codec import Json
from seekproxy.wire.markup import split_calls
from seekproxy.wire.reply import MarkingRewriter
from seekproxy.wire.responses.fold import ResponsesFold
from seekproxy.wire.responses.items import (
    ADDED,
    DONE,
    ENDINGS,
    RELAY_ID_PREFIX,
    Items,
    awaits_the_client,
    item_event,
    plain_name,
    words,
)
from seekproxy.wire.rounds import FunctionCall, Rounds
from seekproxy.wire.stage import Frame


class ResponsesRounds(Rounds):
    """Every round counts its items and events from 0. The rewriter that follows counts anew."""

    fold = ResponsesFold
    item_prefix = RELAY_ID_PREFIX

    def __init__(
        self,
        rewriter: MarkingRewriter,
        names: Collection[str],
        on_call: Callable[[FunctionCall], None],
    ) -> None:
        super().__init__(rewriter, names, on_call)
        self._items = Items()
        self._ours: set[int] = set()
        self._ending: Json = {}

    def next_round(self) -> None:
        super().next_round()
        self._items, self._ours = Items(), set()

    def event(self, event: Json, frame: Frame = None) -> None:
        kind, response = event.get("type"), event.get("response")
        if "output_index" in event:
            self._on_item_event(event, frame)
        elif kind in ENDINGS and response:
            self._on_ending(event, frame)
        elif self.is_first or not response:
            self.rewriter.event(event, frame)

    def other_frame(self, frame: bytes) -> None:
        # Some gateways end a round with `[DONE]`, at which the SDKs would stop reading.
        if self.passes_through or not sse.is_done(frame):
            self.rewriter.other_frame(frame)

    def report_start(self, item_id: str, action: Action) -> None:
        item = {"type": "web_search_call", "id": item_id, "status": "in_progress"}
        self.rewriter.event(item_event(ADDED, -1, {**item, "action": write_action(action)}))

    def report_end(
        self, item_id: str, action: Action, pages: Sequence[Page], failure: str | None
    ) -> None:
        item: Json = {"type": "web_search_call", "id": item_id, "status": "completed"}
        item["action"] = write_action(action)
        if failure:
            item.update(status="failed", error={"code": failure})
        elif action.kind == "search":
            item["action"]["sources"] = write_pages(pages, "url")
        self.rewriter.event(item_event(DONE, -1, item))

    def entries(self, results: Sequence[str]) -> list[Json]:
        turn = self.round.fold.turn()
        items = [item for item in turn if item.get("type") != "message" or words(item).strip()]
        outputs = []
        for call, result in zip(self.round.calls, results, strict=True):
            if call.in_markup:
                function = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
                items.append({"type": "function_call", **function})
            outputs.append({"type": "function_call_output", "call_id": call.id, "output": result})
        return items + outputs

    def end(self) -> None:
        response = {**self._ending["response"], "output": [], "usage": self.total_usage()}
        # The SDKs refuse a stream whose id changes.
        opened_as = self.rewriter.envelope.get("id") if self.rewriter.writer.streams else None
        self.stored_as = response.get("id") or ""
        response["id"] = self.reply_id = opened_as or self.stored_as
        self.rewriter.event({**self._ending, "response": response})

    def _on_ending(self, event: Json, frame: Frame) -> None:
        response = event["response"]
        for leftover in self._items.leftovers(response):
            self._on_item_event(leftover, None)
        for item in response.get("output") or ():
            if self._remove_markup(item.get("content")):
                frame = None
        self.round.fold.add(event)
        self._ending = event
        self.round.complete = self.round.has_last_event = True
        self.round.usage = response.get("usage")
        self.round.cut_off = event["type"] != ENDINGS[0]
        if self.passes_through:
            self.rewriter.event(event, frame)

    def _on_item_event(self, event: Json, frame: Frame) -> None:
        number, kind, item = self._items.number(event), event["type"], event.get("item") or {}
        if item.get("type") == "function_call" and plain_name(item) in self.names:
            self._ours.add(number)
        in_markup: list[tuple[str, str]] = []
        if kind == "response.output_text.delta":
            written = event["delta"]
            event["delta"] = self.markup.feed(written)
            frame = frame if event["delta"] == written else None
        elif "delta" not in event:
            if kind == "response.output_text.done" and (rest := self.markup.close()[0]):
                delta = {key: value for key, value in event.items() if key != "text"}
                self.rewriter.event({**delta, "type": "response.output_text.delta", "delta": rest})
            in_markup = self._remove_markup(_texts_in(event))
            frame = None if in_markup else frame
        self.round.fold.add(event)
        if number not in self._ours:
            self.round.has_client_calls |= awaits_the_client(item)
            self.round.has_text |= item.get("type") == "message" and bool(words(item).strip())
            self.rewriter.event(event, frame)
            self.take_markup_calls(in_markup if kind == DONE else [])
        elif kind == DONE:
            self.take_call(item.get("call_id"), item["name"], item.get("arguments") or "")

    def _remove_markup(self, parts: list[Json] | None) -> list[tuple[str, str]]:
        calls = []
        for part in parts or ():
            if part.get("type") in ("output_text", "response.output_text.done"):
                part["text"], found = split_calls(part["text"], self.names)
                calls += found
        return calls


def _texts_in(event: Json) -> list[Json]:
    """A text is repeated when it is done, when its part is, and when its item is."""
    return [event, event.get("part") or {}, *((event.get("item") or {}).get("content") or ())]
