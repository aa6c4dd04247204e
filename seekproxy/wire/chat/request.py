"""A Chat request."""

from collections.abc import Collection, Iterator

from markers import lines
from seekproxy.wire.aliases import Aliases, rename
from seekproxy.wire.chat.shapes import THINKING_KEYS
from seekproxy.wire.codec import Json, Lazy, get, ids, is_string, mentions, text_of
from seekproxy.wire.request import Request


class ChatRequest(Request):
    @property
    def effort(self) -> str | None:
        return self.body.get("reasoning_effort")

    @property
    def forbids_parallel_calls(self) -> bool:
        return self.body.get("parallel_tool_calls") is False

    def set_tools(self, tools: list[Lazy]) -> None:
        # Even when empty, this is refused beside the tool that does what it asks for.
        if self.body.get("web_search_options") == {}:
            del self.body["web_search_options"]
        super().set_tools(tools)

    def function_tool(self, name: str, description: str, schema: Json) -> Json:
        function = {"name": name, "description": description, "parameters": schema}
        return {"type": "function", "function": function}

    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        declared = [get(tool, "function") for tool in self.functions]
        return rename(reserved, declared, self._named_in_history())

    def add_instruction(self, sentence: str) -> None:
        self.history.insert(0, {"role": "system", "content": sentence})

    def repair_markers(self, *, strip: bool, drop_blocks: bool) -> bool:
        changed, hint = False, lines.hint(strip=strip or drop_blocks)
        for message in self.history:
            for key in THINKING_KEYS:
                if key not in message or not mentions(message, key, hint):
                    continue
                thinking = get(message, key)
                if drop_blocks and lines.only_markers(thinking):
                    del message[key]
                    changed = True
                elif (repaired := lines.for_the_model(thinking, strip=strip)) != thinking:
                    message[key], changed = repaired, True
        return changed

    def supply_thinking(self) -> bool:
        lacking = [
            message
            for message in self.history
            if "tool_calls" in message
            and not (is_string(message, "reasoning_content") or is_string(message, "reasoning"))
        ]
        for message in lacking:
            message["reasoning_content"] = ""
        return bool(lacking)

    def calls_in(self, entries: list[Lazy]) -> Iterator[Lazy]:
        return (call for message in entries for call in get(message, "tool_calls") or ())

    def _call_ids(self) -> list[tuple[int, str]]:
        return [
            (index, call_id)
            for index, message in enumerate(self.history)
            if "tool_calls" in message
            for call_id in ids(message, "tool_calls")
        ]

    def _answer_in(self, reply: list[Lazy]) -> str:
        return text_of(get(reply[0], "content"))

    def _results_with_parts(self) -> Iterator[list[Lazy]]:
        for message in self.history:
            if "tool_call_id" in message and not is_string(message, "content"):
                yield get(message, "content") or []

    def _named_in_history(self) -> Iterator[Lazy]:
        for message in self.history:
            if "tool_call_id" in message:
                yield message
            yield from (get(call, "function") for call in self.calls_in([message]))

    def _output_format(self) -> Lazy | None:
        return self.body.get("response_format")
