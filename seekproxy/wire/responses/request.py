"""A Responses request."""

from collections.abc import Collection, Iterator
from itertools import takewhile

from seekproxy.wire.aliases import Aliases
from seekproxy.wire.codec import Json, Lazy, copy, get, is_string, text_of
from seekproxy.wire.request import Request
from seekproxy.wire.responses import history, tools
from seekproxy.wire.responses.items import CALLS, OUTPUTS, RELAY_ID_PREFIX
from seekproxy.wire.turns import Recall

_KNOWN_ITEMS = {
    *("message", "reasoning", "web_search_call", "function_call", "function_call_output"),
    *tools.CUSTOM_ITEMS,
}


class ResponsesRequest(Request):
    history_key = "input"
    function_types = ("function", "custom", "namespace")
    call_id_key = "call_id"

    @property
    def history(self) -> list[Lazy]:
        text = self.body.get("input")
        return [{"role": "user", "content": text}] if isinstance(text, str) else super().history

    @property
    def effort(self) -> str | None:
        effort: str | None = self.setting("reasoning.effort")
        return effort

    @property
    def is_prefilled(self) -> bool:
        return any(map(history.is_from_model, self.history[-1:]))

    @property
    def has_replies(self) -> bool:
        return any(map(history.is_from_model, self.history))

    def echoed(self) -> Json:
        # A copy, since a `Raw` would keep the whole request alive for as long as its reply.
        return {"tools": copy(self.tools), "instructions": self.body.get("instructions")}

    def unknown_items(self) -> list[str]:
        kinds = {
            get(item, "type") or ("message" if "role" in item else "item_reference")
            for item in self.history
        }
        return sorted(kinds - _KNOWN_ITEMS)

    def function_tool(self, name: str, description: str, schema: Json) -> Json:
        # A function is strict by default here, and a strict one may have no optional argument.
        function = {"name": name, "description": description, "parameters": schema}
        return {"type": "function", **function, "strict": False}

    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        kinds = self.function_types if flatten else ("function",)
        declared = self.tools
        names = [get(tool, "name") for tool in declared if get(tool, "type") == "function"]
        aliases = Aliases(reserved, names)
        self.body["tools"] = [
            function
            for tool in declared
            for function in (
                tools.as_functions(tool, aliases) if get(tool, "type") in kinds else [tool]
            )
        ]
        renamed = bool(aliases.originals)
        flatten = flatten and (self.may_hold("namespace") or self.may_hold("custom_tool_call"))
        for item in self.history if flatten or renamed else ():
            if "namespace" in item or get(item, "type") in tools.CUSTOM_ITEMS:
                if flatten:
                    tools.to_upstream(item, aliases)
            elif renamed and get(item, "type") == "function_call":
                tools.to_upstream(item, aliases)
        return aliases

    def add_instruction(self, sentence: str) -> None:
        texts = self.body.get("instructions"), sentence
        self.body["instructions"] = "\n\n".join(filter(None, texts))

    def repair_markers(self, *, strip: bool, drop_blocks: bool) -> bool:
        return self._set_history(history.repair_markers(self.history, drop=strip or drop_blocks))

    def repair_searches(self) -> bool:
        has_any = self.may_hold("web_search_call")
        return has_any and self._set_history(history.repair_searches(self.history))

    def _set_history(self, items: list[Lazy] | None) -> bool:
        if items is not None:
            self.body["input"] = items
        return items is not None

    def drop_web_items(self, *, only_ours: bool) -> bool:
        if not self.may_hold(RELAY_ID_PREFIX if only_ours else "web_search_call"):
            return False
        kept = [
            item
            for item in self.history
            if get(item, "type") != "web_search_call"
            or (only_ours and not history.is_from_relay(item))
        ]
        return self._set_history(kept if len(kept) < len(self.history) else None)

    def supply_thinking(self) -> bool:
        items, lacking, start, has_thinking = self.history, [], 0, False
        for index, item in enumerate(items):
            if (kind := get(item, "type")) == "reasoning":
                has_thinking = True
            elif kind in CALLS:
                lacking += [start] * (not has_thinking)
                has_thinking = True
            elif kind in OUTPUTS or not history.is_from_model(item):
                start, has_thinking = index + 1, False
        for start in reversed(lacking):
            items.insert(start, history.reasoning_item(history.LOST_THINKING))
        return bool(lacking)

    def follow_stored_reply(self, recall: Recall) -> bool:
        stored = self.body.get("previous_response_id")
        if not (turn := recall(stored) if isinstance(stored, str) else None):
            return False
        # If the last round also called the relay's functions, upstream still awaits their outputs.
        awaited = takewhile(lambda item: item.get("type") in OUTPUTS, reversed(turn.entries))
        self.body["input"] = [*reversed(list(awaited)), *self.history]
        self.body["previous_response_id"] = turn.stored_as
        return True

    def calls_in(self, entries: list[Lazy]) -> Iterator[Lazy]:
        return (item for item in entries if get(item, "type") in CALLS)

    def _call_ids(self) -> list[tuple[int, str]]:
        return [
            (index, call_id)
            for index, item in enumerate(self.history)
            if ("call_id" in item and "output" not in item) or "action" in item
            if get(item, "type") not in OUTPUTS
            if (call_id := get(item, "call_id") or get(item, "id"))
        ]

    def _reply_around(self, index: int) -> tuple[int, int]:
        items, start, end = self.history, index, index + 1
        while start and history.is_from_model(items[start - 1]):
            start -= 1
        while end < len(items) and history.is_from_model(items[end]):
            end += 1
        return start, end

    def _answer_in(self, reply: list[Lazy]) -> str:
        return "".join(text_of(get(item, "content")) for item in reply if "role" in item)

    def _results_with_parts(self) -> Iterator[list[Lazy]]:
        for item in self.history:
            if "output" in item and not is_string(item, "output"):
                yield parts if isinstance(parts := get(item, "output"), list) else []

    def _output_format(self) -> Lazy | None:
        form: Lazy | None = self.setting("text.format")
        return form
