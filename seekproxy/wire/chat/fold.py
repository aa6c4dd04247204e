"""A whole Chat reply and its chunks, each made from the other."""

from collections import defaultdict
from collections.abc import Iterator

from seekproxy.wire.chat import shapes
from seekproxy.wire.chat.calls import Calls
from seekproxy.wire.chat.shapes import STEPS, THINKING_KEYS, WEB_EVENT
from seekproxy.wire.codec import Json, text_of
from seekproxy.wire.stage import Fold

_DETAILS = "reasoning_details"
_GROWING_IN_DETAILS = ("text", "summary")
_NOT_REPLAYED = ("annotations", "refusal")


class ChatFold(Fold):
    def __init__(self) -> None:
        self._first: Json = {}
        self._last: Json = {}
        """Every member that the chunks at the end brought, such as the usage."""
        self._choice: Json = {"index": 0, "finish_reason": None}
        self._message: Json = {"role": "assistant", "content": ""}
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._details: list[Json] = []
        self.calls = Calls()

    @staticmethod
    def unfold(reply: Json) -> Iterator[Json]:
        if not reply.get("choices"):
            yield reply
            return
        like = {**reply, "object": "chat.completion.chunk"}
        choice = dict(reply["choices"][0])
        rest = dict(choice.pop("message"))
        yield shapes.chunk(like, {"role": rest.pop("role", "assistant")})
        for step in rest.get(STEPS) or ():
            if thinking := step.get("reasoning_content"):
                yield shapes.chunk(like, {"reasoning_content": thinking})
            for kind in ("call_started", "call_completed"):
                yield from (shapes.web_event(like, kind, call) for call in step.get("calls") or ())
        # A stream has its results before its text, and so must this, where they are annotations.
        early = () if rest.get(STEPS) else ("annotations",)
        for keys in (THINKING_KEYS, early, ("content",)):
            if delta := {key: rest.pop(key) for key in keys if rest.get(key)}:
                yield shapes.chunk(like, delta)
        if calls := rest.pop("tool_calls", None):
            numbered = [{**call, "index": index} for index, call in enumerate(calls)]
            yield shapes.chunk(like, {"tool_calls": numbered})
        yield {**like, "choices": [{**choice, "delta": rest}]}

    def add(self, event: Json) -> None:
        self._first = self._first if self._first.get("id") else dict(event)
        choice = (event.get("choices") or [{}])[0]
        if choice.get("finish_reason") or event.get("usage") or not choice:
            self._last.update({key: value for key, value in event.items() if value is not None})
            self._choice.update({k: v for k, v in choice.items() if k not in self._choice or v})
        for key, value in (choice.get("delta") or {}).items():
            if type(value) is str and key != "role":
                self._texts[key].append(value)
            elif value:
                self._add_member(key, value)
            elif key == "content" and not self._texts.get(key):
                self._message[key] = value

    def reply(self) -> Json:
        if self._last.get("error") or not (self._first.get("choices") or self._texts):
            return {key: value for key, value in self._last.items() if key != "choices"}
        choice = {k: v for k, v in self._choice.items() if k not in ("delta", WEB_EVENT)}
        choices = [{**choice, "message": self._whole_message()}]
        return {**self._first, **self._last, "object": "chat.completion", "choices": choices}

    def turn(self) -> list[Json]:
        message = {k: v for k, v in self._whole_message().items() if k not in _NOT_REPLAYED}
        message["content"] = message["content"] or ""
        for call in message.get("tool_calls", ()):
            del call["index"]
        return [message]

    def _add_member(self, key: str, value: object) -> None:
        if isinstance(value, dict):
            self._message[key] = {**self._message.get(key, {}), **value}
        elif not isinstance(value, list):
            self._message[key] = value
        elif key == "content":
            self._texts[key].append(text_of(value))
        elif key == "tool_calls":
            for fragment in value:
                self.calls.add(fragment)
        elif key == _DETAILS:
            for fragment in value:
                self._add_detail(fragment)
        else:
            self._message.setdefault(key, []).extend(value)

    def _add_detail(self, fragment: Json) -> None:
        """Signed thinking comes in fragments, with the signature last, and is checked whole."""
        last = self._details[-1] if self._details else {}
        goes_on = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
        if not (last and goes_on) or last.get("signature") or "data" in fragment:
            self._details.append(dict(fragment))
            return
        for key, value in fragment.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in _GROWING_IN_DETAILS else value

    def _whole_message(self) -> Json:
        message = {**self._message, **{key: "".join(text) for key, text in self._texts.items()}}
        if self._details:
            message[_DETAILS] = self._details
        if calls := self.calls.all:
            message["tool_calls"] = [{"index": n, **call.whole()} for n, call in enumerate(calls)]
        # In a whole reply, the thinking before a search stands in that search's step.
        for step in message.get(STEPS) or ():
            if (earlier := step.get("reasoning_content")) and "reasoning_content" in message:
                message["reasoning_content"] = message["reasoning_content"].removeprefix(earlier)
        return message
