"""The relay's rounds on Messages."""

from collections.abc import Callable, Collection, Sequence

from markers.lines import Action
from markers.record import Page
from seekproxy.wire.actions import read_object, write_pages
from seekproxy.wire.codec import Json, dumps
from seekproxy.wire.messages import shapes
from seekproxy.wire.messages.fold import Block, MessagesFold
from seekproxy.wire.reply import MarkingRewriter
from seekproxy.wire.rounds import FunctionCall, Rounds
from seekproxy.wire.stage import Frame
from seekproxy.wire.usage import updated

_CUT_OFF = ("max_tokens", "refusal", "model_context_window_exceeded")


class MessagesRounds(Rounds):
    """Every round counts its blocks from 0. The rewriter that follows numbers them anew."""

    fold = MessagesFold
    item_prefix = shapes.RELAY_ID_PREFIX

    def __init__(
        self,
        rewriter: MarkingRewriter,
        names: Collection[str],
        on_call: Callable[[FunctionCall], None],
    ) -> None:
        super().__init__(rewriter, names, on_call)
        self._open_calls: dict[object, Block] = {}
        self._ending: Json = {}
        self._searches = 0

    def event(self, event: Json, frame: Frame = None) -> None:
        kind = event.get("type")
        in_markup: list[tuple[str, str]] = []
        if kind == "content_block_delta" and (written := event["delta"].get("text")):
            text = event["delta"]["text"] = self.markup.feed(written)
            frame = frame if text == written else None
        elif kind == "content_block_stop":
            rest, in_markup = self.markup.close()
            if rest:
                self._pass_on(shapes.delta(event["index"], "text", text=rest), None)
        self._pass_on(event, frame)
        self.take_markup_calls(in_markup)

    def report_start(self, item_id: str, action: Action) -> None:
        is_search = action.kind == "search"
        self._searches += is_search
        name, key = ("web_search", "query") if is_search else ("web_fetch", "url")
        arguments = {key: " | ".join(action.terms)}
        self._send_block(
            {"type": "server_tool_use", "id": item_id, "name": name, "input": arguments}
        )

    def report_end(
        self, item_id: str, action: Action, pages: Sequence[Page], failure: str | None
    ) -> None:
        kind = shapes.WEB_RESULTS[action.kind != "search"]
        content: Json | list[Json]
        if failure:
            # Claude Code would lose an error that stood in a list.
            content = {"type": f"{kind}_error", "error_code": failure}
        elif action.kind == "search":
            results = write_pages(pages, "web_search_result")
            content = [{**result, "encrypted_content": ""} for result in results]
        else:
            source = {"type": "text", "media_type": "text/plain", "data": ""}
            document = {"type": "document", "source": source}
            content = {
                "type": "web_fetch_result",
                "url": "".join(action.terms),
                "content": document,
            }
        self._send_block({"type": kind, "tool_use_id": item_id, "content": content})

    def entries(self, results: Sequence[str]) -> list[Json]:
        (message,) = self.round.fold.turn()
        answers = []
        for call, result in zip(self.round.calls, results, strict=True):
            if call.in_markup:
                use = {"id": call.id, "name": call.name, "input": read_object(call.arguments)}
                message["content"].append({"type": "tool_use", **use})
            answers.append({"type": "tool_result", "tool_use_id": call.id, "content": result})
        return [message, {"role": "user", "content": answers}] if answers else [message]

    def end(self) -> None:
        ending, usage = dict(self._ending), self.total_usage() or {"output_tokens": 0}
        if self.round.has_client_calls and not self.round.cut_off:
            ending["stop_reason"] = "tool_use"
        if self.rewriter.show.keeps_items:
            usage = {**usage, "server_tool_use": {"web_search_requests": self._searches}}
        self.rewriter.event({"type": "message_delta", "delta": ending, "usage": usage})
        self.rewriter.event({"type": "message_stop"})

    def open_without_model(self, model: str) -> None:
        """Begin a reply that is only a search, as Claude Code's WebSearch asks for."""
        reply = {"id": f"msg_{self.new_item_id()}", "type": "message", "role": "assistant"}
        self.rewriter.event(next(self.fold.unfold({**reply, "model": model, "content": []})))

    def end_without_model(self, text: str) -> None:
        self._send_block({"type": "text", "text": text})
        self._ending = {"stop_reason": "end_turn", "stop_sequence": None}
        self.end()

    def _pass_on(self, event: Json, frame: Frame) -> None:
        self.round.fold.add(event)
        self.round.has_text |= bool((event.get("delta") or {}).get("text", "").strip())
        if not (self._takes_call(event) or self._holds_envelope(event)):
            self.rewriter.event(event, frame)

    def _takes_call(self, event: Json) -> bool:
        index, block = event.get("index"), event.get("content_block") or {}
        if block.get("type") == "tool_use":
            if block.get("name") not in self.names:
                self.round.has_client_calls = True
                return False
            self._open_calls[index] = Block(block)
        elif index not in self._open_calls:
            return False
        elif "delta" in event:
            self._open_calls[index].add(event["delta"])
        else:
            call = self._open_calls.pop(index)
            arguments = call.arguments or dumps(call.opening.get("input")).decode()
            self.take_call(call.opening.get("id"), call.opening["name"], arguments)
        return True

    def _holds_envelope(self, event: Json) -> bool:
        match event.get("type"):
            case "message_start":
                self.round.usage = event["message"].get("usage")
            case "message_delta":
                self._ending = event.get("delta") or {}
                self.round.usage = updated(self.round.usage, event.get("usage"))
                self.round.cut_off = self._ending.get("stop_reason") in _CUT_OFF
            case "message_stop":
                self.round.complete = self.round.has_last_event = True
            case _:
                return False
        return not self.passes_through

    def _send_block(self, block: Json) -> None:
        # No block of upstream's has a negative index.
        for event in shapes.block_events(-1, block):
            self.rewriter.event(event)
