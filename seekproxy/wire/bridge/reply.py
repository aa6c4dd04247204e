"""The Chat side of both bridges: a reply, told as DeepSeek tells a Chat reply that searched.

It goes on through the Chat rewriter, so markers, sources, aliases and usage are the native ones.
"""

from abc import abstractmethod

from markers.lines import Action
from markers.record import Page, Tokens
from seekproxy.wire import sse
from seekproxy.wire.chat import shapes
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.codec import Json, dumps, loads
from seekproxy.wire.errors import error_message
from seekproxy.wire.indices import Indices
from seekproxy.wire.stage import CUT_SHORT, Frame, Stage


class BridgedReply(Stage):
    def __init__(self, chat: ChatReply) -> None:
        self.chat = chat
        self.call_numbers = Indices()
        self.text_length = 0
        self.skipped_a_frame = False
        self._envelope: Json = {}
        self._annotations: list[Json] = []

    @abstractmethod
    def translate(self, event: Json) -> None: ...

    def event(self, event: Json, frame: Frame = None) -> None:
        if self.chat.ended:
            return
        if event.get("type") == "error" or event.get("error"):
            self.fail(error_message(event))
            return
        if not self._envelope:
            opening = event.get("response") or event.get("message") or {}
            self._envelope = {
                "id": opening.get("id") or "",
                "object": "chat.completion.chunk",
                "created": int(opening.get("created_at") or self.chat.recorder.record.started),
                "model": opening.get("model") or self.chat.recorder.record.model,
            }
            self._send({"role": "assistant", "content": ""})
        self.translate(event)

    def other_frame(self, frame: bytes) -> None:
        if not self.chat.ended and not sse.is_done(frame):
            self.skipped_a_frame |= bool(sse.data(frame))
            self.chat.other_frame(frame)

    def close(self) -> None:
        self.fail(CUT_SHORT)

    def fail(self, message: str) -> None:
        self.chat.fail(message)

    def started(self, call_id: object, action: Action | None) -> None:
        self.chat.phases.started(call_id, action)
        self.chat.set_apart()

    def finished(self, call_id: object, pages: list[Page], failure: str | None) -> None:
        self.chat.phases.finished(call_id, pages, failure)

    def think(self, words: str) -> None:
        if words:
            self._send({self.chat.show.thinking_key: words})

    def say(self, words: str) -> None:
        if words:
            self.text_length += len(words)
            self._send({"content": words})

    def cite(self, citation: Json, start: int, end: int) -> None:
        page = {"url": citation.get("url"), "title": citation.get("title")}
        span = {"start_index": start, "end_index": end}
        self._annotations.append({"type": "url_citation", "url_citation": {**page, **span}})

    def open_call(self, item: object, call_id: str, name: str) -> None:
        call = {"index": self.call_numbers.show(item), "id": call_id, "type": "function"}
        self._send({"tool_calls": [{**call, "function": {"name": name, "arguments": ""}}]})

    def add_arguments(self, item: object, piece: str) -> None:
        if piece and item in self.call_numbers:
            call = {"index": self.call_numbers.get(item), "function": {"arguments": piece}}
            self._send({"tool_calls": [call]})

    def finish(self, cut_off_by: str | None, usage: Json | None) -> None:
        if self.chat.ended:
            return
        reason = cut_off_by or ("tool_calls" if self.call_numbers.next else "stop")
        delta = {"content": "", "annotations": self._annotations} if self._annotations else {}
        self.chat.event({**shapes.chunk(self._envelope, delta, reason), "usage": usage})
        self.chat.other_frame(sse.DONE)

    def _send(self, delta: Json) -> None:
        # This runs for every token, and is `shapes.chunk` without its search of the envelope.
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": None}
        self.chat.event({**self._envelope, "choices": [choice]})


def chat_usage(theirs: Json, tokens: Tokens, thinking_key: str) -> Json:
    thinking = (theirs.get("output_tokens_details") or {}).get(thinking_key) or 0
    return {
        "prompt_tokens": tokens.input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
        "completion_tokens_details": {"reasoning_tokens": thinking},
        "prompt_cache_hit_tokens": tokens.cached,
        "prompt_cache_miss_tokens": tokens.input - tokens.cached,
        **{key: theirs[key] for key in ("server_tool_use", "cost") if key in theirs},
    }


def chat_error(body: bytes) -> bytes:
    """The body of an HTTP error in Chat's form. Only Messages has another."""
    try:
        envelope = loads(body)
        error = envelope["error"] if envelope["type"] == "error" else None
        return dumps(shapes.error(error["message"], error["type"])) if error else body
    except (ValueError, TypeError, LookupError, RecursionError):
        return body
