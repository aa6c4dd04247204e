"""A Messages reply, whose markers are thinking blocks of their own."""

from markers.lines import Action
from markers.phases import Blocks, WholeBlocks
from seekproxy.wire import sse
from seekproxy.wire.actions import read_action, read_arguments
from seekproxy.wire.codec import Json
from seekproxy.wire.reply import SIGNATURE, MarkingRewriter, Observer, Presentation, phases_of

_WEB_TOOLS = ("deepseek_web_search", "deepseek_read_url", "web_search", "web_fetch")
_WEB_RESULTS = ("web_search_tool_result", "web_fetch_tool_result")


def _is_web(block: Json) -> bool:
    kind = block.get("type")
    return kind in _WEB_RESULTS or (kind == "server_tool_use" and block.get("name") in _WEB_TOOLS)


def _error_code(result: Json) -> str | None:
    content = result.get("content")
    entries = content if isinstance(content, list) else [content or {}]
    errors = (entry for entry in entries if str(entry.get("type")).endswith("_error"))
    return next((str(error.get("error_code") or "unavailable") for error in errors), None)


class MessagesReply(MarkingRewriter):
    def __init__(self, show: Presentation, observer: Observer) -> None:
        super().__init__(show, observer)
        self._next_index = 0
        self._shifted = False
        """Whether our indices have parted from upstream's."""
        self._indices: dict[int, int] = {}
        self._open_web_blocks: dict[int, tuple[Json, list[str]]] = {}
        self._native_items: list[Json | None] = []
        self._text_has_citation = False
        self._held_stop: tuple[Json, bytes | None] | None = None
        """The end of a cited text block, held until we know whether its sentence goes on."""

    def event(self, event: Json, frame: bytes | None) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._on_delta(event, frame)
            case "content_block_start":
                self._on_start(event, frame)
            case "content_block_stop":
                self._on_stop(event, frame)
            case "message_delta" | "message_stop" | "error" as kind:
                self._release_stop()
                self.phases.end(self)
                if kind == "error":
                    self.note_error(event)
                elif kind == "message_stop":
                    self.note_hidden(phases_of(self._native_items))
                    self.ended = True
                self.out.append(frame or sse.named(event))
            case _:
                self.out.append(frame or sse.named(event))

    def fail(self, message: str) -> None:
        self.event({"type": "error", "error": {"type": "api_error", "message": message}}, None)

    def whole(self, reply: Json) -> Json | None:
        if reply.get("error"):
            self.note_error(reply)
        upstream: list[Json] | None = reply.get("content")
        if upstream is None:
            return None
        content: list[Json] = []
        markers = WholeBlocks(
            lambda text: content.append(
                {"type": "thinking", "thinking": text, "signature": SIGNATURE}
            )
        )
        joined: dict[int, list[str]] = {}
        renamed = joins_next = False
        for block in upstream:
            if _is_web(block):
                self._on_web_block(markers, block, complete=True)
                content += [block] * self.show.native
                joins_next = False
                continue
            self.phases.end(markers)
            renamed |= self._on_client_block(block)
            self.cite(block.get("citations"))
            if joins_next and block.get("type") == "text":
                joined.setdefault(len(content) - 1, [content[-1]["text"]]).append(block["text"])
                content[-1]["citations"] += block.get("citations") or ()
            else:
                content.append(block)
            joins_next = bool(block.get("citations")) and self._joins_text
        self.phases.end(markers)
        for index, texts in joined.items():
            content[index]["text"] = "".join(texts)
        self.note_hidden(phases_of(block if _is_web(block) else None for block in upstream))
        if sources := self.sources_for_answer():
            next(b for b in reversed(content) if b.get("type") == "text")["text"] += sources
        if not (renamed or sources or content != upstream):
            return None
        return {**reply, "content": content}

    def open_block(self) -> None:
        self._shifted = True
        block = {"type": "thinking", "thinking": "", "signature": ""}
        self._send("content_block_start", self._next_index, content_block=block)

    def write_line(self, line: str) -> None:
        self._send_delta(self._next_index, type="thinking_delta", thinking=line)

    def close_block(self, text: str) -> None:
        self._send_delta(self._next_index, type="signature_delta", signature=SIGNATURE)
        self._send("content_block_stop", self._next_index)
        self._next_index += 1

    @property
    def _joins_text(self) -> bool:
        return self.phases.searched and not self.show.native

    def _on_start(self, event: Json, frame: bytes | None) -> None:
        block, index = event["content_block"], event["index"]
        self._text_has_citation = False
        if self._held_stop and self._joins_text and block.get("type") == "text":
            self._indices[index] = self._indices[self._held_stop[0]["index"]]
            self._held_stop, self._shifted = None, True
            if block.get("text"):
                self._send_delta(self._indices[index], type="text_delta", text=block["text"])
            for citation in block.get("citations") or ():
                self._send_delta(self._indices[index], type="citations_delta", citation=citation)
            return
        self._release_stop(answer_may_go_on=block.get("type") == "text")
        if _is_web(block):
            self._open_web_blocks[index] = block, []
            self._native_items.append(block)
            self._on_web_block(self, block, complete=False)
            if not self.show.native:
                self._shifted = True
                return
        else:
            self.phases.end(self)
            self._native_items.append(None)
            if self._on_client_block(block):
                frame = None
        self._indices[index] = self._next_index if self._shifted else index
        self._next_index = self._indices[index] + 1
        self._forward(event, frame)

    def _on_delta(self, event: Json, frame: bytes | None) -> None:
        delta = event["delta"]
        if web := self._open_web_blocks.get(event["index"]):
            web[1].append(delta.get("partial_json") or "")
            if not self.show.native:
                return
        elif "citation" in delta:
            self._text_has_citation = self.phases.searched
            self.cite([delta["citation"]])
        self._forward(event, frame)

    def _on_stop(self, event: Json, frame: bytes | None) -> None:
        if web := self._open_web_blocks.pop(int(event["index"]), None):
            block, input_json = web
            if block["type"] == "server_tool_use":
                block["input"] = read_arguments("".join(input_json)) or block.get("input")
                self._on_web_block(self, block, complete=True)
            if not self.show.native:
                return
        elif (self._text_has_citation and self._joins_text) or self._owes_sources:
            self._release_stop()
            self._held_stop = event, frame
            return
        self._forward(event, frame)

    @property
    def _owes_sources(self) -> bool:
        return self.show.sources_in_answer and self.citations.unshown

    def _release_stop(self, *, answer_may_go_on: bool = False) -> None:
        if not self._held_stop:
            return
        (event, frame), self._held_stop = self._held_stop, None
        if not answer_may_go_on and (sources := self.sources_for_answer()):
            self._send_delta(self._our_index(event), type="text_delta", text=sources)
        self._forward(event, frame)

    def _on_web_block(self, markers: Blocks, block: Json, *, complete: bool) -> None:
        if block["type"] in _WEB_RESULTS:
            if code := _error_code(block):
                self.phases.failed(markers, block.get("tool_use_id"), code)
        elif (action := read_action(block, block.get("input"))) or complete:
            self.phases.started(markers, block.get("id"), action or Action("search"))

    def _on_client_block(self, block: Json) -> bool:
        """True if the block was changed."""
        if block.get("type") != "tool_use":
            return False
        self.note_call(block.get("id"))
        return self.show.aliases.restore_name(block)

    def _our_index(self, event: Json) -> int:
        index: int = event["index"]
        return self._indices.get(index, index)

    def _forward(self, event: Json, frame: bytes | None) -> None:
        if (index := self._our_index(event)) != event["index"]:
            event["index"], frame = index, None
        self.out.append(frame or sse.named(event))

    def _send(self, kind: str, index: int, **members: object) -> None:
        self.out.append(sse.named({"type": kind, "index": index, **members}))

    def _send_delta(self, index: int, **delta: object) -> None:
        self._send("content_block_delta", index, delta=delta)
