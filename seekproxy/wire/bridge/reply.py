"""A Responses reply, told as DeepSeek tells a Chat reply that searched.

The result goes through the Chat rewriter, so markers, sources and aliases are the native ones.
"""

from collections import defaultdict

from seekproxy.wire import sse
from seekproxy.wire.actions import read_action
from seekproxy.wire.body import StreamedBody
from seekproxy.wire.bridge import translate
from seekproxy.wire.chat import shapes
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.chat.request import STEPS
from seekproxy.wire.codec import Json
from seekproxy.wire.errors import error_message
from seekproxy.wire.reply import Rewriter
from seekproxy.wire.responses.reply import ENDINGS, is_web

_DELTA_KEYS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "content",
    "response.reasoning_text.delta": "reasoning_content",
    "response.reasoning_summary_text.delta": "reasoning_content",
}


class BridgedReply(Rewriter):
    translates = True

    def __init__(self, chat: ChatReply) -> None:
        super().__init__()
        self.out = chat.out
        self._chat = chat
        self._envelope: Json = {}
        self._items: dict[int, Json] = {}
        self._indices: dict[object, int] = {}
        self._sent: defaultdict[int, list[str]] = defaultdict(list)
        """The pieces of each item's words or arguments that have gone out."""
        self._skipped_a_frame = False
        self._channels: dict[int, str] = {}
        """The kind of delta that carries each item: thinking can come on two."""
        self._call_numbers: dict[int, int] = {}
        self._announced: set[int] = set()

    def event(self, event: Json, frame: bytes | None) -> None:
        if self.ended:
            return
        kind = event.get("type", "")
        if kind == "error" or (not kind and event.get("error")):
            self.fail(error_message(event))
            return
        if not self._envelope:
            self._envelope = translate.envelope(
                event.get("response") or {}, "chat.completion.chunk"
            )
            self._send({"role": "assistant", "content": ""})
        index = event.get("output_index", 0)
        if key := _DELTA_KEYS.get(kind):
            if key == "content" or self._channels.setdefault(index, kind) == kind:
                self._send_words(index, key, event["delta"])
        elif kind == "response.function_call_arguments.delta":
            self._send_arguments(index, event["delta"])
        elif kind in ("response.output_item.added", "response.output_item.done"):
            self._on_item(index, event["item"], complete=kind.endswith("done"))
        elif kind in ENDINGS:
            self._on_ending({"status": kind.removeprefix("response."), **event["response"]})

    def other_frame(self, frame: bytes) -> None:
        if type(frame) is sse.Oversized:
            self.fail("an event from upstream is too large to translate")
        elif not self.ended and not sse.is_done(frame):
            self._skipped_a_frame |= bool(sse.data(frame))
            self.out.append(frame)

    def fail(self, message: str) -> None:
        if not self.ended:
            self.ended = True
            self._chat.fail(message)

    def whole(self, reply: Json) -> Json:
        if failure := translate.failure(reply):
            error = shapes.error(failure)
            return self._chat.whole(error) or error
        items: list[Json] = reply["output"]
        steps, thinking = translate.steps(items)
        message: Json = {"role": "assistant", "content": "".join(translate.texts(items))}
        calls = [
            translate.tool_call(item, number)
            for number, item in enumerate(filter(translate.is_call, items))
        ]
        optional = {"reasoning_content": thinking, "tool_calls": calls, STEPS: steps}
        optional["annotations"] = list(translate.annotations(items))
        message.update({key: value for key, value in optional.items() if value})
        choice = {"index": 0, "message": message, "logprobs": None}
        chat = {
            **translate.envelope(reply, "chat.completion"),
            "choices": [{**choice, "finish_reason": translate.finish_reason(reply, bool(calls))}],
            "usage": translate.usage(reply.get("usage")),
        }
        return self._chat.whole(chat) or chat

    def _on_item(self, index: int, item: Json, *, complete: bool) -> None:
        if self.ended or index in self._items:
            return
        if item.get("id"):
            self._indices[item["id"]] = index
        if complete:
            self._items[index] = item
        if is_web(item):
            call = translate.web_call(item, index)
            if index not in self._announced and (complete or read_action(item, item.get("action"))):
                self._announced.add(index)
                self._chat.event(shapes.web_event(self._envelope, "call_started", call=call), None)
            if complete:
                event = shapes.web_event(self._envelope, "call_completed", call=call)
                self._chat.event(event, None)
        elif translate.is_call(item):
            if index not in self._call_numbers:
                number = self._call_numbers[index] = len(self._call_numbers)
                self._send({"tool_calls": [translate.tool_call({**item, "arguments": ""}, number)]})
            if complete:
                self._send_arguments(index, self._unsent(index, item["arguments"]))
        elif complete:
            # Some gateways send an item's words only here.
            key = "reasoning_content" if item.get("type") == "reasoning" else "content"
            self._send_words(index, key, self._unsent(index, translate.words(item)))

    def _on_ending(self, response: Json) -> None:
        if failure := translate.failure(response):
            self.fail(failure)
            return
        for position, item in enumerate(response.get("output") or ()):
            if (index := self._indices.get(item.get("id"), position)) not in self._items:
                self._on_item(index, item, complete=True)
        empty_calls = [i for i in self._call_numbers if i not in self._items and not self._sent[i]]
        if empty_calls and response["status"] == "completed":
            self.fail("upstream announced a tool call, but never completed it")
        if self.ended:
            return
        items = [self._items[index] for index in sorted(self._items)]
        extras = {
            "annotations": list(translate.annotations(items)),
            STEPS: translate.steps(items)[0],
        }
        delta = {"content": "", **{key: value for key, value in extras.items() if value}}
        reason = translate.finish_reason(response, bool(self._call_numbers))
        last = shapes.chunk(self._envelope, delta, reason)
        self._chat.event({**last, "usage": translate.usage(response.get("usage"))}, None)
        self.out.append(sse.DONE)
        self.ended = True

    def _unsent(self, index: int, whole: str) -> str:
        sent = "".join(self._sent.pop(index, ()))
        if whole.startswith(sent):
            return whole[len(sent) :]
        if self._skipped_a_frame:
            self.fail("a part of upstream's reply could not be read")
        return ""

    def _send_words(self, index: int, key: str, words: str) -> None:
        if words:
            self._sent[index].append(words)
            self._send({key: words})

    def _send_arguments(self, index: int, piece: str) -> None:
        if piece and index in self._call_numbers:
            self._sent[index].append(piece)
            call = {"index": self._call_numbers[index], "function": {"arguments": piece}}
            self._send({"tool_calls": [call]})

    def _send(self, delta: Json) -> None:
        self._chat.event(shapes.chunk(self._envelope, delta), None)


class WholeAsStream(StreamedBody):
    """A whole reply, to a client that asked for a stream. It is read as a stream's last event."""

    _opening = b'data: {"type":"response.completed","response":'

    def feed(self, chunk: bytes) -> bytes:
        opening, self._opening = self._opening, b""
        # In JSON, a raw line break can only be white space.
        return super().feed(opening + chunk.translate(None, b"\r\n"))

    def finish(self) -> bytes:
        closing = b"" if self._opening else b"}\n\n"
        return super().feed(closing) + super().finish()
