"""The web calls of a Messages reply, read from their blocks."""

from collections.abc import Collection

from markers.lines import Action
from seekproxy.wire.actions import Listener, read_action, read_pages
from seekproxy.wire.codec import Json
from seekproxy.wire.messages import shapes
from seekproxy.wire.messages.fold import Block


class WebCalls:
    def __init__(self, listener: Listener, other_names: Collection[str]) -> None:
        self._listener = listener
        self._other_names = other_names
        self._open: dict[object, Block] = {}
        self._unanswered: list[object] = []

    def takes(self, event: Json) -> bool:
        """Whether this event of a block belongs to a web call, which the listener then hears of."""
        index = event["index"]
        if opening := event.get("content_block"):
            if not shapes.is_web(opening, self._other_names):
                return False
            self._open[index] = Block(opening)
            self._on_start(opening)
        elif index not in self._open:
            return False
        elif "delta" in event:
            self._open[index].add(event["delta"])
        elif (block := self._open.pop(index).whole())["type"] == "server_tool_use":
            action = read_action(block, block.get("input")) or Action("search")
            self._listener.started(block.get("id"), action)
        return True

    def _on_start(self, block: Json) -> None:
        if block["type"] == "server_tool_use":
            self._unanswered.append(block.get("id"))
            self._listener.started(block.get("id"), read_action(block, block.get("input")))
            return
        # Some providers leave out which call a result answers.
        call_id = block.get("tool_use_id") or next(iter(self._unanswered), None)
        self._unanswered = [other for other in self._unanswered if other != call_id]
        pages = read_pages(block.get("content"))
        self._listener.finished(call_id, pages, shapes.result_error(block))
