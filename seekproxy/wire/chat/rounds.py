"""The relay's rounds on Chat."""

from collections.abc import Callable, Collection, Sequence

from markers.lines import Action
from markers.record import Page
from seekproxy.wire import sse
from seekproxy.wire.actions import write_action, write_pages
from seekproxy.wire.chat import shapes
from seekproxy.wire.chat.calls import Call, Calls
from seekproxy.wire.chat.fold import ChatFold
from seekproxy.wire.codec import Json, text_of
from seekproxy.wire.indices import Indices
from seekproxy.wire.reply import MarkingRewriter
from seekproxy.wire.rounds import FunctionCall, Rounds
from seekproxy.wire.stage import Frame

_CUT_OFF = ("length", "content_filter", "insufficient_system_resource", "aborted", "error")


class ChatRounds(Rounds):
    fold = ChatFold
    item_prefix = "relay_"

    def __init__(
        self,
        rewriter: MarkingRewriter,
        names: Collection[str],
        on_call: Callable[[FunctionCall], None],
    ) -> None:
        super().__init__(rewriter, names, on_call)
        self._first: Json = dict(rewriter.envelope)
        self._calls = Calls()
        self._taken: set[Call] = set()
        self._client_calls = Indices()
        self._finish_reason: str | None = None
        self._usage_comes_apart = self._ended_on_usage = False

    def next_round(self) -> None:
        super().next_round()
        self._calls, self._finish_reason = Calls(), None
        self._ended_on_usage = False

    def event(self, event: Json, frame: Frame = None) -> None:
        if event.get("error"):
            self.rewriter.event(event, frame)
            return
        self._first = self._first if self._first.get("id") else dict(event)
        choice = (event.get("choices") or [{}])[0]
        delta = choice["delta"] = choice.get("delta") or {}
        reason, has_words = choice.get("finish_reason"), any(delta.values())
        if delta.get("content") and self._sift_text(delta):
            frame = None
        self.round.fold.add(event)
        if delta.get("tool_calls") and self._sift_calls(delta):
            frame = None
        self._ended_on_usage = bool(event.get("usage")) and not has_words
        if usage := event.get("usage"):
            self.round.usage, self._usage_comes_apart = usage, not event.get("choices")
        if reason:
            self._finish_reason, self.round.cut_off = reason, reason in _CUT_OFF
            if self.markup.holds and any(delta.values()):
                # What was held back must follow this chunk's words, and precede its ending.
                self.rewriter.event(shapes.chunk(self._first, delta))
                choice["delta"], delta, frame = {}, {}, None
            self._complete_round()
        if self.passes_through:
            if frame is not None or reason or usage or any(delta.values()):
                self.rewriter.event(event, frame)
            return
        delta.pop("role", None)
        if any(delta.values()):
            chunk = shapes.chunk(self._first, delta)
            self.rewriter.event({**chunk, "choices": [{**choice, "finish_reason": None}]})

    def other_frame(self, frame: bytes) -> None:
        if is_done := sse.is_done(frame):
            self._complete_round()
            self.round.has_last_event = True
        if self.passes_through or not is_done:
            self.rewriter.other_frame(frame)

    def close(self) -> None:
        if self._ended_on_usage:
            self._complete_round()
        super().close()

    def report_start(self, item_id: str, action: Action) -> None:
        call = {"id": item_id, "action": write_action(action)}
        self.rewriter.event(shapes.web_event(self._first, "call_started", call))

    def report_end(
        self, item_id: str, action: Action, pages: Sequence[Page], failure: str | None
    ) -> None:
        call: Json = {"id": item_id, "status": "completed", "sources": write_pages(pages, "url")}
        if failure:
            call.update(status="failed", error={"code": failure})
        self.rewriter.event(shapes.web_event(self._first, "call_completed", call))

    def entries(self, results: Sequence[str]) -> list[Json]:
        (message,) = self.round.fold.turn()
        calls = message.pop("tool_calls", [])
        theirs = [call for call in calls if call.get("function", {}).get("name") not in self.names]
        written = {call.get("id"): call for call in calls}
        ours, answers = [], []
        for call, result in zip(self.round.calls, results, strict=True):
            function = {"name": call.name, "arguments": call.arguments}
            ours.append(written.get(call.id, {"id": call.id, "type": "function"}))
            ours[-1]["function"] = function
            answers.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return [{**message, "tool_calls": ours + theirs} if ours + theirs else message, *answers]

    def end(self) -> None:
        reason = self._finish_reason
        if self.round.has_client_calls and not self.round.cut_off:
            reason = "tool_calls"
        last, usage = shapes.chunk(self._first, {}, reason), self.total_usage()
        if self._usage_comes_apart:
            self.rewriter.event(dict(last))
            last["choices"] = []
        self.rewriter.event({**last, "usage": usage})
        self.rewriter.other_frame(sse.DONE)

    def _sift_text(self, delta: Json) -> bool:
        """Hold back markup. True if the delta was changed."""
        written = text_of(delta["content"])
        text = self.markup.feed(written)
        self.round.has_text |= bool(text.strip())
        if text == delta["content"] or (text == written and self.passes_through):
            return False
        delta["content"] = text
        return True

    def _sift_calls(self, delta: Json) -> bool:
        """Leave only the client's calls in the delta. True if it was changed."""
        fragments, theirs = delta.pop("tool_calls"), []
        for fragment in fragments:
            call = self._calls.add(fragment)
            if call.name in self.names:
                if call not in self._taken and call.is_complete:
                    self._take(call)
            elif call in self._client_calls:
                if fragment.get("id") not in (None, "", call.fields.get("id")):
                    piece = (fragment.get("function") or {}).get("arguments") or ""
                    fragment = {"function": {"arguments": piece}}
                theirs.append({**fragment, "index": self._client_calls.get(call)})
            elif call.name or call.fields["type"] != "function":
                self.round.has_client_calls = True
                theirs.append({**call.whole(), "index": self._client_calls.show(call)})
        if theirs:
            delta["tool_calls"] = theirs
        return bool(theirs != fragments)

    def _complete_round(self) -> None:
        if self.round.complete:
            return
        self.round.complete = True
        rest, in_markup = self.markup.close()
        if rest:
            self.round.has_text = True
            chunk = shapes.chunk(self._first, {"content": rest})
            self.round.fold.add(chunk)
            self.rewriter.event(chunk)
        self.take_markup_calls(in_markup)
        for call in self._calls.all:
            if call.name in self.names and call not in self._taken:
                self._take(call)

    def _take(self, call: Call) -> None:
        self._taken.add(call)
        self.take_call(call.fields.get("id"), call.name, call.arguments)
