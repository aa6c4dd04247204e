"""A Chat request."""

import re
from collections.abc import Collection, Iterator

from markers import lines
from seekproxy.wire.aliases import Aliases, rename
from seekproxy.wire.codec import Json, get, ids, mentions
from seekproxy.wire.request import Recall, Request, recall_reply

THINKING_KEYS = ("reasoning_content", "reasoning")
"""DeepSeek's name for the thinking chain, and that of some gateways."""

STEPS = "server_tool_calls"
"""DeepSeek's record of a reply's searches: a list of `{reasoning_content, calls}`.

The bridge and the relay report theirs in the same shape, so one memory serves all three. The
bridge adds each call's Responses `item`, and the relay each step's `content` and `messages`.
"""


class ChatRequest(Request):
    @property
    def thinking_off(self) -> bool:
        if switch := get(self.body.get("thinking"), "type"):
            return bool(switch == "disabled")
        return self.body.get("reasoning_effort") == "none"

    def refused_fields(self) -> list[str]:
        return self._any_set({"web_search_options": None, "logprobs": False, "top_logprobs": 0})

    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        functions = [get(tool, "function") for tool in self.tools]
        return rename(reserved, functions, self._named_in_history())

    def set_tools(self, tools: list[Json]) -> None:
        # Even when empty, this is refused beside the tool that does what it asks for.
        if self.body.get("web_search_options") == {}:
            del self.body["web_search_options"]
        super().set_tools(tools)

    def repair_history(self, *, strip: bool) -> bool:
        changed = False
        for message, key, thinking in self._thinking(lines.hint(strip=strip)):
            message[key] = lines.for_the_model(thinking, strip=strip)
            changed = changed or message[key] != thinking
        return changed

    def drop_thinking_of_ours(self) -> bool:
        """Remove each thinking field that holds nothing but our lines. True if there was one."""
        ours = [
            (message, key)
            for message, key, thinking in self._thinking(lines.hint(strip=True))
            if lines.only_markers(thinking)
        ]
        for message, key in ours:
            del message[key]
        return bool(ours)

    def restore_hidden(self, recall: Recall) -> None:
        for index, message in enumerate(self.history):
            if "tool_calls" not in message or STEPS in message:
                continue
            steps = recall_reply(recall, ids(message, "tool_calls"), self.history, index)
            if not steps:
                continue
            message[STEPS] = steps
            # The client holds all steps' words in one piece. The steps bring theirs back.
            for step in steps:
                _remove_once(message, "content", step.get("content"))
                for key in THINKING_KEYS:
                    _remove_once(message, key, step.get("reasoning_content"))

    def _thinking(self, mentioning: re.Pattern[bytes]) -> Iterator[tuple[Json, str, str]]:
        for message in self.history:
            for key in THINKING_KEYS:
                if key in message and mentions(message, key, mentioning):
                    yield message, key, get(message, key)

    def _forbids_parallel_calls(self) -> bool:
        return self.body.get("parallel_tool_calls") is False

    def _named_in_history(self) -> Iterator[Json]:
        for message in self.history:
            if "tool_call_id" in message:
                yield message
            for call in get(message, "tool_calls") or ():
                yield get(call, "function")

    def _output_format(self) -> Json | None:
        return self.body.get("response_format")

    def _lacks_reasoning(self) -> bool:
        for message in reversed(self.history):
            if get(message, "role") == "user":
                break
            if get(message, "tool_calls") and get(message, "reasoning_content") is None:
                return True
        return False


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "".join(get(part, "text") or "" for part in content)
    return content or ""


def _remove_once(message: Json, key: str, words: str | None) -> None:
    text = get(message, key)
    if words and isinstance(text, str):
        message[key] = text.replace(words, "", 1)
