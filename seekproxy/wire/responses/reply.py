"""A Responses reply, whose markers are reasoning items of their own, on the summary channel."""

import hashlib

from markers.recorder import Recorder
from seekproxy.wire.codec import Json, dumps
from seekproxy.wire.indices import Indices
from seekproxy.wire.reply import SIGNATURE, MarkingRewriter, Presentation
from seekproxy.wire.responses import tools
from seekproxy.wire.responses.items import (
    ADDED,
    DONE,
    ENDINGS,
    MARKER_ID_PREFIX,
    Items,
    awaits_the_client,
    is_web,
    item_event,
    report_web_item,
)
from seekproxy.wire.stage import Frame
from seekproxy.wire.usage import RESPONSES_USAGE
from seekproxy.wire.writer import Writer

_TEXT_DONE = "response.output_text.done"
_CLOSING_A_TEXT = ("response.output_text.annotation.added", "response.content_part.done", DONE)


class ResponsesReply(MarkingRewriter):
    usage = RESPONSES_USAGE

    def __init__(self, show: Presentation, recorder: Recorder, writer: Writer) -> None:
        super().__init__(show, recorder, writer)
        self._items = Items()
        self._indices = Indices()
        self._sequence_number: int | None = None
        self._output: dict[int, Json] = {}
        """The items that the client has, by index. The final response repeats them."""
        self._output_differs = False
        self._marker_index = 0
        self._web_call_ids: dict[int, object] = {}
        self._custom_calls: set[int] = set()
        self._held: list[tuple[Json, Frame]] = []
        """The end of a text, held until we know whether it is the last, and gets the sources."""

    def event(self, event: Json, frame: Frame = None) -> None:
        if "output_index" in event:
            self._on_item_event(event, frame)
            return
        kind, response = event.get("type"), event.get("response")
        if kind in ENDINGS and response:
            self._on_ending(event, frame)
            return
        if kind == "error" or (not kind and event.get("error")):
            self._release_held()
            self.phases.end()
            self.note_error(event)
        elif response:
            frame = None if self._undo_echoes(response) else frame
            self.envelope = {**response}
        self._send(event, frame)

    def other_frame(self, frame: bytes) -> None:
        if self._sequence_number is not None and b'"sequence_number"' in frame:
            self._sequence_number += 1
        self.writer.other_frame(frame)

    def fail(self, message: str) -> None:
        if self.ended:
            return
        # SDKs raise on the first of these; agents such as Codex wait for the second.
        error = {"code": "server_error", "message": message}
        self.event({"type": "error", **error, "param": None, "error": error})
        response = {**self.envelope, "status": "failed", "output": [], "error": error}
        self.event({"type": "response.failed", "response": response})

    def heartbeat(self) -> None:
        if self.envelope:
            self._send({"type": "response.in_progress", "response": self.envelope})

    def withdraw_search(self, reason: str) -> None:
        super().withdraw_search(reason)
        self._output_differs = True

    def open_block(self) -> None:
        self._release_held()
        self._marker_index, self._output_differs = self._indices.insert(), True
        item = {**self._marker_item(""), "status": "in_progress", "summary": []}
        self._send(item_event(ADDED, self._marker_index, item))
        self._send_summary("part.added", part={"type": "summary_text", "text": ""})

    def write_line(self, line: str) -> None:
        self._send_summary("text.delta", delta=line)

    def close_block(self, text: str) -> None:
        item = self._output[self._marker_index] = self._marker_item(text)
        self._send_summary("text.done", text=text)
        self._send_summary("part.done", part=item["summary"][0])
        self._send(item_event(DONE, self._marker_index, item))

    def _on_item_event(self, event: Json, frame: Frame) -> None:
        number, kind, item = self._items.number(event), event["type"], event.get("item")
        if is_call := bool(item and awaits_the_client(item)):
            self.note_client_call()
        if self._held and (kind not in _CLOSING_A_TEXT or number not in self._indices):
            self._release_held(answer_is_over=is_call)
        if item and is_web(item, self.show.item_types):
            call_id = self._web_call_ids.setdefault(number, self._free_call_id(item, number))
            report_web_item(self.phases, call_id, event)
            self._output_differs |= frame is None or not self.show.keeps_items
            if not self.show.keeps_items:
                self._indices.hide(number)
        if number not in self._indices:
            self.phases.end()
            self._indices.show(number)
        if (index := self._indices.get(number)) is None:
            return
        if index != event["output_index"]:
            event["output_index"], frame = index, None

        if number in self._custom_calls and not item:
            self._on_custom_arguments(event)
            return
        if kind == "response.output_text.delta":
            self.answer.append(event["delta"])
        elif "delta" not in event and self._on_milestone(event, number):
            frame = None
        if self._held or (kind == _TEXT_DONE and self.owes_sources):
            self._held.append((event, frame))
        else:
            self._send(event, frame)

    def _free_call_id(self, item: Json, number: int) -> object:
        call_id = item.get("id")
        return call_id if call_id and call_id not in self._web_call_ids.values() else number

    def _on_milestone(self, event: Json, number: int) -> bool:
        """Anything about a visible item but a delta. True if the event was changed."""
        if event["type"] == "response.function_call_arguments.done":
            return self.show.aliases.restore_name(event)
        if annotation := event.get("annotation"):
            self.cite([annotation])
        if not (item := event.get("item")):
            return False
        self._output[event["output_index"]] = item
        for part in item.get("content") or ():
            self.cite(part.get("annotations"))
        renamed = tools.to_client(item, self.show.aliases)
        if renamed and item["type"] == "custom_tool_call":
            self._custom_calls.add(number)
        self._output_differs |= renamed
        return renamed

    def _on_custom_arguments(self, event: Json) -> None:
        """The text sits inside a JSON string, so it goes out in one piece once that is whole."""
        if event["type"] == "response.function_call_arguments.done":
            text = tools.custom_input(event.get("arguments"))
            about = {"item_id": event.get("item_id"), "output_index": event["output_index"]}
            self._send({"type": "response.custom_tool_call_input.delta", **about, "delta": text})
            self._send({"type": "response.custom_tool_call_input.done", **about, "input": text})

    def _release_held(self, *, answer_is_over: bool = False) -> None:
        held, self._held = self._held, []
        sources = self.take_source_list() if held and answer_is_over else ""
        for event, frame in held:
            if sources:
                self._append_sources(event, sources)
            self._send(event, None if sources else frame)

    def _append_sources(self, event: Json, sources: str) -> None:
        self._output_differs = True
        if event["type"] == _TEXT_DONE:
            delta = {key: value for key, value in event.items() if key != "text"}
            self._send({**delta, "type": "response.output_text.delta", "delta": sources})
            event["text"] += sources
        elif "part" in event:
            event["part"]["text"] += sources
        elif "item" in event:
            event["item"]["content"][-1]["text"] += sources

    def _on_ending(self, event: Json, frame: Frame) -> None:
        response = event["response"]
        output = response.get("output") or ()
        changes = self.show.aliases.originals or self.show.notice or self._output_differs
        if changes or any(is_web(item, self.show.item_types) for item in output):
            for leftover in self._items.leftovers(response):
                self._on_item_event(leftover, None)
        self._release_held(answer_is_over=True)
        self.phases.end()
        self.ended = True
        if response.get("error") or response.get("status") == "failed":
            self.note_error(response)
        if self._undo_echoes(response):
            frame = None
        if self._output_differs:
            response["output"], frame = [self._output[i] for i in sorted(self._output)], None
        if (billed := response.get("usage")) and (shown := self.shown_usage(billed)):
            response["usage"], frame = shown, None
        self._send(event, frame)

    def _undo_echoes(self, response: Json) -> bool:
        """True if the response repeated something of the request as we had changed it."""
        asked = self.show.as_asked
        changed = {k: v for k, v in asked.items() if response.get(k) and response[k] != v}
        response.update(changed)
        return bool(changed)

    def _marker_item(self, text: str) -> Json:
        reply = hashlib.sha256(dumps(self.envelope.get("id"))).hexdigest()[:16]
        return {
            "type": "reasoning",
            "id": f"{MARKER_ID_PREFIX}{reply}_{self._marker_index}",
            "status": "completed",
            "summary": [{"type": "summary_text", "text": text}],
            "encrypted_content": SIGNATURE,
        }

    def _send_summary(self, kind: str, **members: object) -> None:
        about = {"item_id": self._marker_item("")["id"], "output_index": self._marker_index}
        name = f"response.reasoning_summary_{kind}"
        self._send({"type": name, **about, "summary_index": 0, **members})

    def _send(self, event: Json, frame: Frame = None) -> None:
        theirs = event.get("sequence_number")
        if self._sequence_number is None:
            self._sequence_number = theirs if isinstance(theirs, int) else 0
        if theirs is not None or (not frame and "type" in event):
            if theirs != self._sequence_number:
                # A whole reply's events have no numbers, and giving them some changes nothing.
                event["sequence_number"], frame = self._sequence_number, frame and None
            self._sequence_number += 1
        self.writer.send(event, frame)
