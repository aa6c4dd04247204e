"""A Messages request."""

import re
from collections.abc import Collection, Iterator

from markers import lines
from seekproxy.wire.aliases import Aliases, rename
from seekproxy.wire.codec import Json, get, ids, mentions
from seekproxy.wire.request import Recall, Request, is_set, put_back, recall_reply

_TOOL_USE = re.compile(rb'"tool_use"')


class MessagesRequest(Request):
    function_types = (None, "custom")

    @property
    def thinking_off(self) -> bool:
        return bool(get(self.body.get("thinking"), "type") == "disabled")

    def ignored_settings(self) -> list[str]:
        has_budget = is_set(get(self.body.get("thinking"), "budget_tokens"))
        return super().ignored_settings() + ["budget_tokens"] * has_budget

    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        functions = [tool for tool in self.tools if get(tool, "type") in self.function_types]
        return rename(reserved, functions, self._named_in_history())

    def search_tool(self, kind: str) -> Json:
        return {"type": "web_search_20250305" if kind == "web_search" else kind, "name": kind}

    def repair_history(self, *, strip: bool) -> bool:
        changed = False
        for message, blocks in self._replies(lines.hint(strip=strip)):
            kept = []
            for block in blocks:
                thinking = get(block, "thinking")
                if (
                    thinking
                    and (repaired := lines.for_the_model(thinking, strip=strip)) != thinking
                ):
                    block["thinking"] = repaired
                    changed = True
                    if not repaired.strip():
                        continue
                kept.append(block)
            # A message may not be empty, but its thinking may.
            message["content"] = kept or blocks[:1]
        return changed

    def restore_hidden(self, recall: Recall) -> None:
        history = self.history
        for index, message in enumerate(history):
            if get(message, "role") != "assistant":
                continue
            if phases := recall_reply(recall, ids(message, "content"), history, index):
                blocks = get(message, "content")
                if not _of_type(blocks, "server_tool_use"):
                    message["content"] = put_back(blocks, phases, _is_marker, _is_thinking)

    def _replies(self, mentioning: re.Pattern[bytes]) -> Iterator[tuple[Json, list[Json]]]:
        for message in self.history:
            if get(message, "role") == "assistant" and mentions(message, "content", mentioning):
                blocks = get(message, "content")
                if isinstance(blocks, list):
                    yield message, blocks

    def _forbids_parallel_calls(self) -> bool:
        choice = self.body.get("tool_choice")
        return isinstance(choice, dict) and bool(get(choice, "disable_parallel_tool_use"))

    def _named_in_history(self) -> Iterator[Json]:
        for _, blocks in self._replies(_TOOL_USE):
            yield from _of_type(blocks, "tool_use")

    def _output_format(self) -> Json | None:
        return get(self.body.get("output_config"), "format") or self.body.get("output_format")

    def _lacks_reasoning(self) -> bool:
        for message in reversed(self.history):
            content = get(message, "content")
            blocks = content if isinstance(content, list) else []
            if get(message, "role") == "user" and not _of_type(blocks, "tool_result"):
                break
            if _of_type(blocks, "tool_use") and not _of_type(blocks, "thinking"):
                return True
        return False


def _of_type(blocks: list[Json], kind: str) -> list[Json]:
    return [block for block in blocks if get(block, "type") == kind]


def _is_thinking(block: Json) -> bool:
    return bool(get(block, "type") == "thinking")


def _is_marker(block: Json) -> bool:
    return _is_thinking(block) and lines.only_markers(get(block, "thinking") or "")
