"""A Responses reply, whose markers are reasoning items of their own, on the summary channel."""

import hashlib

from markers.lines import Action
from markers.phases import Blocks, WholeBlocks
from seekproxy.wire import sse
from seekproxy.wire.actions import failure_code, read_action
from seekproxy.wire.codec import Json, dumps
from seekproxy.wire.reply import SIGNATURE, MarkingRewriter, Observer, Presentation, phases_of
from seekproxy.wire.responses import tools
from seekproxy.wire.responses.history import CALLS, MARKER_ID_PREFIX

ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def is_web(item: Json) -> bool:
    return item.get("type") == "web_search_call"


class ResponsesReply(MarkingRewriter):
    def __init__(self, show: Presentation, observer: Observer) -> None:
        super().__init__(show, observer)
        self._response: Json = {}
        self._next_number = 0
        self._next_index = 0
        self._shifted = False
        """Whether our indices and sequence numbers have parted from upstream's."""
        self._indices: dict[int, int | None] = {}
        """From upstream's index to ours, or to None for an item that the client does not see."""
        self._markers: dict[int, Json] = {}
        self._custom_calls: set[int] = set()
        self._source_lists: dict[tuple[object, object], str] = {}
        """What was appended to the text of each item and part."""

    def event(self, event: Json, frame: bytes | None) -> None:
        upstream_index = event.get("output_index")
        if upstream_index is None:
            self._on_response_event(event, frame)
            return
        item = event.get("item")
        if item and is_web(item):
            self._on_web_item(self, item, upstream_index, complete=event["type"].endswith(".done"))
            if not self.show.native:
                self._indices[upstream_index], self._shifted = None, True
        if self._indices.get(upstream_index, 0) is None:
            return

        self.phases.end(self)
        if upstream_index not in self._indices:
            self._indices[upstream_index] = self._next_index if self._shifted else upstream_index
            self._next_index = (self._next_index if self._shifted else upstream_index) + 1
        if (index := self._indices[upstream_index]) != upstream_index:
            event["output_index"], frame = index, None

        if upstream_index in self._custom_calls and not item:
            self._on_custom_arguments(event)
        elif "delta" in event or not self._on_item_event(event, upstream_index):
            self._send(event, frame)
        else:
            self._send(event)

    def other_frame(self, frame: bytes) -> None:
        self._next_number += b'"sequence_number"' in frame
        self.out.append(frame)

    def fail(self, message: str) -> None:
        # SDKs raise on the first of these; agents such as Codex wait for the second.
        error = {"code": "server_error", "message": message}
        self.phases.end(self)
        self._shifted = True
        self._send({"type": "error", **error, "param": None, "error": error})
        response = {**self._response, "status": "failed", "output": [], "error": error}
        self.event({"type": "response.failed", "response": response}, None)

    def whole(self, reply: Json) -> Json | None:
        self._response = reply
        position = 0

        def add_marker(text: str) -> None:
            self._markers[position + len(self._markers)] = self._marker_item(text)

        markers = WholeBlocks(add_marker)
        for index, item in enumerate(reply.get("output") or ()):
            if is_web(item):
                self._on_web_item(markers, item, index, complete=True)
                continue
            self.phases.end(markers)
            position += 1
            for number, part in enumerate(item.get("content") or ()):
                self.cite(part.get("annotations"))
                self._list_sources(item.get("id"), number)
        self.phases.end(markers)
        return reply if self._on_final_response(reply) else None

    def open_block(self) -> None:
        self._shifted = True
        item = {**self._marker_item(""), "status": "in_progress", "summary": []}
        self._send_marker("output_item.added", item=item)
        self._send_summary("part.added", part={"type": "summary_text", "text": ""})

    def write_line(self, line: str) -> None:
        self._send_summary("text.delta", delta=line)

    def close_block(self, text: str) -> None:
        item = self._marker_item(text)
        self._send_summary("text.done", text=text)
        self._send_summary("part.done", part=item["summary"][0])
        self._send_marker("output_item.done", item=item)
        self._markers[self._next_index] = item
        self._next_index += 1

    def _on_response_event(self, event: Json, frame: bytes | None) -> None:
        kind, response = event.get("type"), event.get("response")
        if kind == "error":
            self.phases.end(self)
            self.note_error(event)
        elif kind in ENDINGS:
            self.phases.end(self)
            self.ended = True
            if response and self._on_final_response(response):
                frame = None
        elif response:
            self._response = {**response}
            if self._restore_declarations(response):
                frame = None
        elif "sequence_number" not in event and frame:
            self.out.append(frame)
            return
        self._send(event, frame)

    def _on_web_item(self, markers: Blocks, item: Json, index: int, *, complete: bool) -> None:
        if (action := read_action(item, item.get("action"))) or complete:
            self.phases.started(markers, index, action or Action("search"))
        if complete and (code := failure_code(item)):
            self.phases.failed(markers, index, code)

    def _on_item_event(self, event: Json, upstream_index: int) -> bool:
        """Anything about a visible item but a delta. True if the event was changed."""
        place = event.get("item_id"), event.get("content_index")
        match event.get("type"):
            case "response.output_item.added" | "response.output_item.done":
                changed = self._on_item(event["item"])
                if changed and event["item"]["type"] == "custom_tool_call":
                    self._custom_calls.add(upstream_index)
                return changed
            case "response.function_call_arguments.done":
                return self.show.aliases.restore_name(event)
            case "response.output_text.annotation.added":
                self.cite([event["annotation"]])
            case "response.output_text.done":
                if sources := self._list_sources(*place):
                    self._shifted = True
                    delta = {key: value for key, value in event.items() if key != "text"}
                    self._send({**delta, "type": "response.output_text.delta", "delta": sources})
                    event["text"] += sources
                    return True
            case "response.content_part.done" if place in self._source_lists:
                event["part"]["text"] += self._source_lists[place]
                return True
        return False

    def _on_item(self, item: Json) -> bool:
        changed = tools.to_client(item, self.show.aliases)
        if item.get("type") in CALLS:
            self.note_call(item.get("call_id"))
        for number, part in enumerate(item.get("content") or ()):
            if sources := self._source_lists.get((item.get("id"), number)):
                part["text"] += sources
                changed = True
        return changed

    def _on_custom_arguments(self, event: Json) -> None:
        """The text sits inside a JSON string, so it goes out in one piece once that is whole."""
        self._shifted = True
        if event["type"] == "response.function_call_arguments.done":
            text = tools.custom_input(event.get("arguments"))
            place = {"item_id": event.get("item_id"), "output_index": event["output_index"]}
            self._send({"type": "response.custom_tool_call_input.delta", **place, "delta": text})
            self._send({"type": "response.custom_tool_call_input.done", **place, "input": text})

    def _on_final_response(self, response: Json) -> bool:
        """Make `output` equal to what was streamed. True if the response was changed."""
        if response.get("error") or response.get("status") == "failed":
            self.note_error(response)
        upstream: list[Json] = response.get("output") or []
        output = [item for item in upstream if self.show.native or not is_web(item)]
        changes = [self._restore_declarations(response), *map(self._on_item, output)]
        self.note_hidden(phases_of(item if is_web(item) else None for item in upstream))
        if len(output) == len(upstream) and not self._markers:
            return any(changes)
        for index, marker in self._markers.items():
            output.insert(index, marker)
        response["output"] = output
        return True

    def _restore_declarations(self, response: Json) -> bool:
        if not (self.show.aliases.declarations and response.get("tools")):
            return False
        response["tools"] = self.show.aliases.declarations
        return True

    def _list_sources(self, item_id: object, part_number: object) -> str:
        if sources := self.sources_for_answer():
            self._source_lists[item_id, part_number] = sources
        return sources

    def _marker_item(self, text: str) -> Json:
        reply = hashlib.sha256(dumps(self._response.get("id"))).hexdigest()[:16]
        return {
            "type": "reasoning",
            "id": f"{MARKER_ID_PREFIX}{reply}_{len(self._markers)}",
            "status": "completed",
            "summary": [{"type": "summary_text", "text": text}],
            "encrypted_content": SIGNATURE,
        }

    def _send_marker(self, kind: str, **members: object) -> None:
        self._send({"type": f"response.{kind}", "output_index": self._next_index, **members})

    def _send_summary(self, kind: str, **members: object) -> None:
        item_id = self._marker_item("")["id"]
        self._send_marker(f"reasoning_summary_{kind}", item_id=item_id, summary_index=0, **members)

    def _send(self, event: Json, frame: bytes | None = None) -> None:
        number = event.get("sequence_number")
        if not self._shifted and isinstance(number, int):
            self._next_number = number
        elif self._shifted and number != self._next_number:
            event["sequence_number"], frame = self._next_number, None
        self.out.append(frame or sse.named(event))
        self._next_number += 1
