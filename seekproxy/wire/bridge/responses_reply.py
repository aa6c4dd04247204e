"""A Responses reply, for a Chat client."""

from collections import defaultdict

from seekproxy.wire.bridge.reply import BridgedReply, chat_usage
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.codec import Json
from seekproxy.wire.errors import error_message
from seekproxy.wire.responses.items import DONE, ENDINGS, Items, is_web, report_web_item, words
from seekproxy.wire.usage import RESPONSES_USAGE

_TEXT_DELTAS = ("response.output_text.delta", "response.refusal.delta")
_THINKING_DELTAS = ("response.reasoning_text.delta", "response.reasoning_summary_text.delta")
_SAME_REASON_IN_CHAT = ("content_filter", "insufficient_system_resource", "aborted")


class FromResponses(BridgedReply):
    def __init__(self, chat: ChatReply) -> None:
        super().__init__(chat)
        self._items = Items()
        self._sent: defaultdict[int, list[str]] = defaultdict(list)
        """The pieces of each item's words or arguments that have gone out."""
        self._channels: dict[int, str] = {}
        """The kind of delta that carries each item's thinking, which can come on two."""
        self._commentary: set[int] = set()
        self._speaking: int | None = None
        self._thinking: int | None = None
        self._open_calls: set[int] = set()

    def translate(self, event: Json) -> None:
        kind = event.get("type", "")
        if kind in ENDINGS:
            self._on_ending({"status": kind.removeprefix("response."), **event["response"]})
        elif "item" in event:
            self._on_item(self._items.number(event), event)
        elif kind in _TEXT_DELTAS:
            self._send_words(self._items.number(event), event["delta"], is_text=True)
        elif kind in _THINKING_DELTAS:
            number = self._items.number(event)
            if self._channels.setdefault(number, kind) == kind:
                self._send_words(number, event["delta"], is_text=False)
        elif kind == "response.function_call_arguments.delta":
            self._send_arguments(self._items.number(event), event["delta"])

    def _on_item(self, number: int, event: Json) -> None:
        item, is_done = event["item"], event["type"] == DONE
        if item.get("phase") == "commentary" and number not in self._sent:
            self._commentary.add(number)
        if is_web(item, self.chat.show.item_types):
            report_web_item(self, number, event)
        elif item.get("type") == "function_call":
            if number not in self.call_numbers:
                self._open_calls.add(number)
                self.open_call(number, item["call_id"], item["name"])
            if is_done:
                self._open_calls.discard(number)
                self._send_arguments(number, self._unsent(number, item["arguments"]))
        elif is_done:
            # Some gateways send an item's words only here.
            is_text = item.get("type") != "reasoning"
            self._send_words(number, self._unsent(number, words(item)), is_text=is_text)
            if is_text and number not in self._commentary:
                self._cite_in(item)

    def _cite_in(self, item: Json) -> None:
        """Chat has one text, so each part's offsets move by the length of all that came before."""
        offset = self.text_length - len(words(item))
        for part in item.get("content") or ():
            for note in part.get("annotations") or ():
                if note.get("type") == "url_citation":
                    start, end = note.get("start_index") or 0, note.get("end_index") or 0
                    self.cite(note, offset + start, offset + end)
            offset += len(part.get("text") or "")

    def _on_ending(self, response: Json) -> None:
        status = response["status"] or "completed"
        if response.get("error") or status not in ("completed", "incomplete"):
            self.fail(error_message(response.get("error") or f"upstream's reply is {status}"))
            return
        for leftover in self._items.leftovers(response):
            self.event(leftover)
        if status == "completed" and any(not self._sent[call] for call in self._open_calls):
            self.fail("upstream announced a tool call, but never completed it")
        cut_off_by = None
        if status == "incomplete":
            reason = (response.get("incomplete_details") or {}).get("reason")
            cut_off_by = reason if reason in _SAME_REASON_IN_CHAT else "length"
        usage = response.get("usage")
        self.finish(
            cut_off_by, usage and chat_usage(usage, RESPONSES_USAGE.read(usage), "reasoning_tokens")
        )

    def _unsent(self, number: int, whole: str) -> str:
        sent = "".join(self._sent[number])
        if whole.startswith(sent):
            return whole[len(sent) :]
        if self.skipped_a_frame:
            self.fail("a part of upstream's reply could not be read")
        return ""

    def _send_arguments(self, number: int, piece: str) -> None:
        if number in self.call_numbers:
            self._sent[number].append(piece)
            self.add_arguments(number, piece)

    def _send_words(self, number: int, piece: str, *, is_text: bool) -> None:
        if not piece:
            return
        self._sent[number].append(piece)
        if is_text and number not in self._commentary:
            if number != self._speaking:
                self._speaking = number
                self.chat.set_apart()
            self.say(piece)
            return
        if number != self._thinking and self._commentary & {number, self._thinking}:
            piece = self.chat.line_break + piece
        self._thinking = number
        self.think(piece)
