"""A Chat reply, whose markers are lines in `reasoning_content`."""

from markers.lines import Action
from markers.phases import Blocks, WholeBlocks
from seekproxy.wire import sse
from seekproxy.wire.actions import failure_code, read_action
from seekproxy.wire.chat import shapes
from seekproxy.wire.chat.request import STEPS
from seekproxy.wire.codec import Json
from seekproxy.wire.reply import MarkingRewriter, Observer, Presentation


class ChatReply(MarkingRewriter):
    def __init__(self, show: Presentation, observer: Observer) -> None:
        super().__init__(show, observer)
        self._latest: Json = {}
        self._last_thinking = ""
        self._steps: list[Json] = []

    def event(self, event: Json, frame: bytes | None) -> None:
        if event.get("error"):
            self.note_error(event)
        elif choices := event.get("choices"):
            self._latest = event
            choice = choices[0]
            delta = choice.get("delta") or {}
            if "server_tool_event" in choice:
                self._on_web_event(choice["server_tool_event"] or {})
                if not self.show.native and choice.pop("server_tool_event"):
                    frame = None
                    if not (delta or choice.get("finish_reason") or event.get("usage")):
                        return
            if self._on_delta(delta):
                frame = None
            if choice.get("finish_reason") and self._on_finish(delta):
                frame = None
        self.out.append(frame or sse.unnamed(event))

    def other_frame(self, frame: bytes) -> None:
        self.ended = self.ended or sse.is_done(frame)
        self.out.append(frame)

    def fail(self, message: str) -> None:
        self.event({**shapes.error(message), "choices": []}, None)

    def whole(self, reply: Json) -> Json | None:
        if reply.get("error"):
            self.note_error(reply)
        if not reply.get("choices"):
            return None
        message = reply["choices"][0]["message"]
        before = dict(message)
        renamed = self._on_calls(message.get("tool_calls"))
        chain: list[str] = []
        blocks = WholeBlocks(lambda text: chain.append(_fresh_line("".join(chain[-1:])) + text))
        self.phases.end(blocks)
        steps = message.get(STEPS) or []
        for step in steps:
            chain += filter(None, [step.get("reasoning_content")])
            for call in step.get("calls") or ():
                self._on_call_started(blocks, call)
            for call in step.get("calls") or ():
                self._on_call_completed(blocks, call)
            if reason := step.get("unavailable"):
                self.phases.unavailable(blocks, reason)
            self.phases.end(blocks)
        self.note_hidden(steps)
        self.cite(message.get("annotations"))
        if self.show.notice or not self.show.native:
            if steps:
                del message[STEPS]
            if chain:
                last_step = message.get("reasoning_content") or message.get("reasoning")
                chain += filter(None, [last_step])
                if sources := self._source_lines():
                    blocks.close_block(sources)
                message["reasoning_content"] = "".join(chain)
        if sources := self.sources_for_answer():
            message["content"] = (message.get("content") or "") + sources
        return reply if renamed or message != before else None

    def open_block(self) -> None:
        pass

    def write_line(self, line: str) -> None:
        self._send({"reasoning_content": _fresh_line(self._last_thinking) + line})
        self._last_thinking = line

    def close_block(self, text: str) -> None:
        pass

    def _send(self, delta: Json) -> None:
        self.out.append(sse.unnamed(shapes.chunk(self._latest, delta)))

    def _on_web_event(self, event: Json) -> None:
        match event.get("type"):
            case "call_started":
                self._on_call_started(self, event["call"])
            case "call_completed":
                self._on_call_completed(self, event["call"])
            case "unavailable":
                self.phases.unavailable(self, event["reason"])

    def _on_call_started(self, blocks: Blocks, call: Json) -> None:
        action = read_action(call, call.get("action")) or Action(
            "open_page" if call.get("kind") == "open_page" else "search"
        )
        self.phases.started(blocks, call.get("id") or object(), action)

    def _on_call_completed(self, blocks: Blocks, call: Json) -> None:
        if code := failure_code(call):
            self.phases.failed(blocks, call.get("id"), code)

    def _on_delta(self, delta: Json) -> bool:
        """True if the delta was changed."""
        changed = False
        thinking = delta.get("reasoning_content") or delta.get("reasoning")
        calls = delta.get("tool_calls")
        if thinking or calls or delta.get("content"):
            self.phases.end(self)
            if isinstance(thinking, str) and thinking:
                self._last_thinking = thinking
            if calls:
                changed = self._on_calls(calls)
        if "annotations" in delta:
            self.cite(delta["annotations"])
        if STEPS in delta and delta[STEPS] and not self.show.native:
            self._steps += delta.pop(STEPS)
            changed = True
        return changed

    def _on_calls(self, calls: list[Json] | None) -> bool:
        renamed = False
        for call in calls or ():
            self.note_call(call.get("id"))
            renamed |= self.show.aliases.restore_name(call.get("function") or {})
        return renamed

    def _on_finish(self, delta: Json) -> bool:
        """Sources go out before the finish reason, after which clients stop reading."""
        self.phases.end(self)
        self.note_hidden(self._steps)
        self.ended = True
        if sources := self._source_lines():
            key, sources = "reasoning_content", _fresh_line(self._last_thinking) + sources
        else:
            key, sources = "content", self.sources_for_answer()
        if sources and delta.get(key):
            delta[key] += sources
            return True
        if sources:
            self._send({key: sources})
        return False

    def _source_lines(self) -> str:
        return self.citations.take_lines() if self.show.sources_in_thinking else ""


def _fresh_line(thinking: str) -> str:
    return "\n" if thinking and not thinking.endswith("\n") else ""
