"""A Chat reply, whose markers are lines in its thinking."""

from markers.lines import Action
from markers.recorder import Recorder
from seekproxy.wire import sse
from seekproxy.wire.actions import failure_code, read_action, read_pages
from seekproxy.wire.chat import shapes
from seekproxy.wire.chat.shapes import STEPS, THINKING_KEYS, WEB_EVENT
from seekproxy.wire.codec import Json, text_of
from seekproxy.wire.reply import MarkingRewriter, Presentation
from seekproxy.wire.stage import Frame
from seekproxy.wire.usage import CHAT_USAGE
from seekproxy.wire.writer import Writer

_UNTOLD_SEARCH = "untold"


class ChatReply(MarkingRewriter):
    usage = CHAT_USAGE

    def __init__(self, show: Presentation, recorder: Recorder, writer: Writer) -> None:
        super().__init__(show, recorder, writer)
        self._thinking_key = show.thinking_key
        self._last_thinking = ""
        self._has_thought = False
        self._text_length = 0
        """Of upstream's text, to which the offsets of its annotations refer."""
        self._breaks: list[tuple[int, int]] = []
        """Where in that text we put line breaks, and how many."""
        self._new_paragraph = False
        self._results: list[Json] = []

    def event(self, event: Json, frame: Frame = None) -> None:
        if event.get("error"):
            self.note_error(event)
        elif choices := event.get("choices"):
            self.envelope = event
            choice = choices[0]
            delta = choice.get("delta") or {}
            if web_event := choice.get(WEB_EVENT):
                self._on_web_event(web_event.get("type"), web_event.get("call"))
                if not self.show.keeps_items:
                    del choice[WEB_EVENT]
                    frame = None
                    if not (delta or choice.get("finish_reason") or event.get("usage")):
                        return
            if self._on_delta(delta):
                frame = None
            if choice.get("finish_reason") and self._on_finish(delta):
                frame = None
        if (billed := event.get("usage")) and (shown := self.shown_usage(billed)):
            event["usage"], frame = shown, None
        self.writer.send(event, frame)

    def other_frame(self, frame: bytes) -> None:
        self.ended = self.ended or sse.is_done(frame)
        self.writer.other_frame(frame)

    def close(self) -> None:
        # The usage comes last, so nothing is missing, and the SDKs take such a reply as it is.
        if not self.ended and self.recorder.record.billed:
            self.recorder.note("upstream ended the reply without a finish reason")
            self.ended = True
        super().close()

    def fail(self, message: str) -> None:
        if not self.ended:
            self.event({**shapes.error(message), "choices": []})

    def heartbeat(self) -> None:
        if self.envelope:
            self._send({})

    def withdraw_search(self, reason: str) -> None:
        super().withdraw_search(reason)
        self.set_apart()

    def set_apart(self) -> None:
        """Chat has one text, so what is said after a search must not run into what came before."""
        self._new_paragraph = bool(self.answer)

    @property
    def line_break(self) -> str:
        """What it takes to start a new line in the thinking."""
        return "" if self._last_thinking[-1:] in ("", "\n") else "\n"

    def open_block(self) -> None:
        pass

    def write_line(self, line: str) -> None:
        self._send({self._thinking_key: self.line_break + line})
        self._last_thinking = line

    def close_block(self, text: str) -> None:
        pass

    def _send(self, delta: Json) -> None:
        self.writer.send(shapes.chunk(self.envelope, delta))

    def _on_web_event(self, kind: str, call: Json) -> None:
        if kind == "call_started":
            action = read_action(call, call.get("action")) or Action("search")
            self.phases.started(call.get("id") or call.get("index"), action)
            if not self.show.keeps_items:
                self.set_apart()
        elif kind == "call_completed":
            pages = read_pages(call.get("sources"))
            self.phases.finished(call.get("id") or call.get("index"), pages, failure_code(call))

    def _on_delta(self, delta: Json) -> bool:
        """True if the delta was changed."""
        changed = False
        thinking = delta.get("reasoning_content") or delta.get("reasoning")
        text, calls = delta.get("content"), delta.get("tool_calls")
        if not self._has_thought:
            self._follow_thinking_key(delta)
        notes = delta.get("annotations")
        if notes and self.show.annotations_are_results and not self.answer:
            self.phases.started(_UNTOLD_SEARCH, Action("search"))
            self._results += notes
            notes = None
        if thinking or text or calls:
            self._end_phase()
            if thinking and isinstance(thinking, str):
                self._last_thinking = thinking
            if text:
                changed = self._on_text(delta)
            for call in calls or ():
                self.note_client_call()
                changed |= self.show.aliases.restore_name(call.get("function") or {})
        if notes:
            self.cite(notes)
            changed |= self._move_annotations(notes)
        if delta.get(STEPS) and not self.show.keeps_items:
            del delta[STEPS]
            changed = True
        return changed

    def _end_phase(self) -> None:
        if self._results:
            self.phases.finished(_UNTOLD_SEARCH, read_pages(self._results), None)
            self._results = []
        self.phases.end()

    def _follow_thinking_key(self, delta: Json) -> None:
        filled = [key for key in THINKING_KEYS if delta.get(key)]
        if keys := filled or [key for key in THINKING_KEYS if key in delta]:
            self._thinking_key, self._has_thought = keys[0], bool(filled)

    def _on_text(self, delta: Json) -> bool:
        text, added = delta["content"], ""
        if not isinstance(text, str):
            self.answer.append(text_of(text))
            return False
        if self._new_paragraph:
            self._new_paragraph = False
            before = "".join(self.answer[-2:])
            there = len(before) - len(before.rstrip("\n")) + len(text) - len(text.lstrip("\n"))
            added = "\n" * (2 - there)
            self._breaks.append((self._text_length, len(added)))
            delta["content"] = added + text
        self._text_length += len(text)
        self.answer.append(delta["content"])
        return bool(added)

    def _move_annotations(self, notes: list[Json]) -> bool:
        for note in notes if self._breaks else ():
            span = note.get("url_citation") or {}
            # A span that starts at a break lies after it, and one that ends there lies before it.
            for key, margin in (("start_index", 0), ("end_index", 1)):
                if isinstance(at := span.get(key), int):
                    span[key] += sum(size for start, size in self._breaks if start + margin <= at)
        return bool(self._breaks)

    def _on_finish(self, delta: Json) -> bool:
        """The sources go out before the finish reason, after which clients stop reading."""
        self._end_phase()
        self.ended = True
        sources = self.take_source_list()
        if sources and delta.get("content"):
            delta["content"] += sources
            return True
        if sources:
            self._send({"content": sources})
        return False
