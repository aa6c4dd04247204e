"""A Messages reply, whose markers are thinking blocks of their own."""

from markers.recorder import Recorder
from seekproxy.wire.codec import Json
from seekproxy.wire.indices import Indices
from seekproxy.wire.messages import shapes
from seekproxy.wire.messages.web_calls import WebCalls
from seekproxy.wire.reply import SIGNATURE, MarkingRewriter, Presentation
from seekproxy.wire.stage import Frame
from seekproxy.wire.usage import MESSAGES_USAGE, updated
from seekproxy.wire.writer import Writer


class MessagesReply(MarkingRewriter):
    usage = MESSAGES_USAGE

    def __init__(self, show: Presentation, recorder: Recorder, writer: Writer) -> None:
        super().__init__(show, recorder, writer)
        self._indices = Indices()
        self._web_calls = WebCalls(self.phases, show.item_types)
        self._first_usage: Json | None = None
        self._marker_index = 0
        self._in_text = self._text_has_citation = False
        self._held_stop: tuple[Json, Frame] | None = None
        """The end of a text block, held until we know whether more belongs in it."""

    def event(self, event: Json, frame: Frame = None) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._on_delta(event, frame)
            case "content_block_start":
                self._on_start(event, frame)
            case "content_block_stop":
                self._on_stop(event, frame)
            case "message_start":
                self.envelope = event["message"]
                self._first_usage = self.envelope.get("usage") or {}
                if (first_step := self.usage.read(self._first_usage)).input:
                    self.step_input = first_step
                self.writer.send(event, frame)
            case kind if kind in ("message_delta", "message_stop") or event.get("error"):
                self._on_ending(event, frame)
            case _:
                self.writer.send(event, frame)

    def fail(self, message: str) -> None:
        if not self.ended:
            self.event({"type": "error", "error": {"type": "api_error", "message": message}})

    def heartbeat(self) -> None:
        self.writer.send({"type": "ping"})

    def open_block(self) -> None:
        self._release_stop()
        self._marker_index = self._indices.insert()
        block = {"type": "thinking", "thinking": "", "signature": ""}
        self.writer.send(shapes.start(self._marker_index, block))

    def write_line(self, line: str) -> None:
        self.writer.send(shapes.delta(self._marker_index, "thinking", thinking=line))

    def close_block(self, text: str) -> None:
        self.writer.send(shapes.delta(self._marker_index, "signature", signature=SIGNATURE))
        self.writer.send(shapes.stop(self._marker_index))

    @property
    def _joins_text(self) -> bool:
        """A citation ends its block, often in mid-sentence, where clients would break the line."""
        return self._text_has_citation and self.phases.searched and not self.show.keeps_items

    def _on_start(self, event: Json, frame: Frame) -> None:
        block, index = event["content_block"], event["index"]
        kind, joins = block.get("type"), self._joins_text
        self._in_text, self._text_has_citation = kind == "text", False
        if self._held_stop and joins and self._in_text:
            self._indices.join(index, self._held_stop[0]["index"])
            self._held_stop = None
            for part in list(shapes.block_events(index, block))[1:-1]:
                if part["delta"].get("text") != "":
                    self._on_delta(part, None)
            return
        if kind == "tool_use":
            self.note_client_call()
            if self.show.aliases.restore_name(block):
                frame = None
        self._release_stop(answer_is_over=kind == "tool_use")
        is_web = self._web_calls.takes(event)
        if is_web and not self.show.keeps_items:
            self._indices.hide(index)
            return
        self.phases.end()
        self._indices.show(index)
        if self._in_text:
            self.answer.append(block.get("text") or "")
        self._forward(event, frame)

    def _on_delta(self, event: Json, frame: Frame) -> None:
        delta = event["delta"]
        if "text" in delta:
            self.answer.append(delta["text"])
        elif "citation" in delta:
            self._text_has_citation = True
            self.cite([delta["citation"]])
        elif "partial_json" in delta:
            self._web_calls.takes(event)
        self._forward(event, frame)

    def _on_stop(self, event: Json, frame: Frame) -> None:
        holds = self._in_text and (self._joins_text or self.owes_sources)
        if self._web_calls.takes(event) or not holds:
            self._forward(event, frame)
        elif renumbered := self._renumbered(event, frame):
            self._release_stop()
            self._held_stop = renumbered

    def _on_ending(self, event: Json, frame: Frame) -> None:
        self._release_stop(answer_is_over=True)
        self.phases.end()
        if event.get("error"):
            self.note_error(event)
        elif event["type"] == "message_stop":
            self.ended = True
        elif shown := self.shown_usage(updated(self._first_usage, event.get("usage"))):
            event["usage"], frame = shown, None
        self.writer.send(event, frame)

    def _release_stop(self, *, answer_is_over: bool = False) -> None:
        if self._held_stop:
            (event, frame), self._held_stop = self._held_stop, None
            if answer_is_over and (sources := self.take_source_list()):
                self.writer.send(shapes.delta(event["index"], "text", text=sources))
            self.writer.send(event, frame)

    def _forward(self, event: Json, frame: Frame) -> None:
        if renumbered := self._renumbered(event, frame):
            self.writer.send(*renumbered)

    def _renumbered(self, event: Json, frame: Frame) -> tuple[Json, Frame] | None:
        """None for an event of a hidden block."""
        theirs = event["index"]
        ours = self._indices.get(theirs, theirs)
        if ours is None:
            return None
        return (event, frame) if ours == theirs else ({**event, "index": ours}, None)
