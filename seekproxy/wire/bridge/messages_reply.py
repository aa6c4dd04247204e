"""A Messages reply, for a Chat client."""

from seekproxy.wire.bridge.reply import BridgedReply, chat_usage
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.codec import Json, dumps
from seekproxy.wire.messages.web_calls import WebCalls
from seekproxy.wire.usage import MESSAGES_USAGE, updated

_CUT_OFF_BY = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    # A provider that pauses a long search has not finished its answer.
    "pause_turn": "length",
    "refusal": "content_filter",
}


class FromMessages(BridgedReply):
    def __init__(self, chat: ChatReply) -> None:
        super().__init__(chat)
        self._web_calls = WebCalls(self, chat.show.item_types)
        self._usage: Json = {}
        self._stop_reason = ""
        self._text_start = 0
        self._citations: list[Json] = []
        self._inputs: dict[object, object] = {}
        """Of each call for which no arguments have streamed, the input that it opened with."""

    def translate(self, event: Json) -> None:
        if "index" in event and self._web_calls.takes(event):
            return
        match event.get("type"):
            case "content_block_delta":
                self._on_delta(event["index"], event["delta"])
            case "content_block_start":
                self._on_start(event["index"], event["content_block"])
            case "content_block_stop":
                self._on_stop(event["index"])
            case "message_start":
                self._usage = event["message"].get("usage") or {}
                if (first_step := MESSAGES_USAGE.read(self._usage)).input:
                    self.chat.step_input = first_step
            case "message_delta":
                self._usage = updated(self._usage, event.get("usage"))
                self._stop_reason = (event.get("delta") or {}).get("stop_reason") or ""
            case "message_stop":
                tokens = MESSAGES_USAGE.read(self._usage)
                usage = chat_usage(self._usage, tokens, "thinking_tokens")
                self.finish(_CUT_OFF_BY.get(self._stop_reason), usage)

    def other_frame(self, frame: bytes) -> None:
        super().other_frame(frame)
        # Unlike Responses, Messages never repeats a text, so a lost piece could not be made up.
        if self.skipped_a_frame and b"content_block" in frame:
            self.fail("a part of upstream's reply could not be read")

    def _on_start(self, index: object, block: Json) -> None:
        self._text_start = self.text_length
        self._citations = list(block.get("citations") or ())
        if block.get("type") == "tool_use":
            self._inputs[index] = block.get("input") or {}
            self.open_call(index, block["id"], block["name"])
        else:
            self._on_delta(index, block)

    def _on_delta(self, index: object, delta: Json) -> None:
        if text := delta.get("text"):
            self.say(text)
        elif thinking := delta.get("thinking"):
            self.think(thinking)
        elif piece := delta.get("partial_json"):
            self._inputs.pop(index, None)
            self.add_arguments(index, piece)
        elif citation := delta.get("citation"):
            self._citations.append(citation)

    def _on_stop(self, index: object) -> None:
        if index in self._inputs:
            self.add_arguments(index, dumps(self._inputs.pop(index)).decode())
        for citation in self._citations:
            if citation.get("url"):
                self.cite(citation, self._text_start, self.text_length)
        self._citations = []
