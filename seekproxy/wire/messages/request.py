"""A Messages request."""

import re
from collections.abc import Collection, Iterator

from markers import lines
from seekproxy.wire.aliases import Aliases, rename
from seekproxy.wire.codec import Json, Lazy, get, ids, is_string, mentions, text_of, unopened
from seekproxy.wire.messages.shapes import RELAY_ID_PREFIX, is_web
from seekproxy.wire.reply import SIGNATURE
from seekproxy.wire.request import Request

_THINKING = re.compile(rb'thinking"')
_IMAGE = re.compile(rb'"image"')
_ANY_WEB_CALL = re.compile(rb'"server_tool_use"')
_OUR_WEB_CALL = re.compile(RELAY_ID_PREFIX.encode())
_CLAUDE_CODES_SEARCH = "Perform a web search for the query: "
# A message may not be empty, and neither may a text.
_NOTHING_LEFT = {"type": "text", "text": "…"}


class MessagesRequest(Request):
    function_types = (None, "custom")

    @property
    def effort(self) -> str | None:
        effort: str | None = self.setting("output_config.effort")
        return effort

    @property
    def forbids_parallel_calls(self) -> bool:
        return bool(self.setting("tool_choice.disable_parallel_tool_use"))

    def bare_query(self) -> str | None:
        """The query, if this is the request with which Claude Code's WebSearch asks for one."""
        if len(self.history) != 1 or len(self.tools) != 1 or self.functions:
            return None
        question = text_of(get(self.history[0], "content"))
        is_bare = question.startswith(_CLAUDE_CODES_SEARCH)
        return question.removeprefix(_CLAUDE_CODES_SEARCH) if is_bare else None

    def function_tool(self, name: str, description: str, schema: Json) -> Json:
        return {"name": name, "description": description, "input_schema": schema}

    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        return rename(reserved, self.functions, self.calls_in(self.history))

    def add_instruction(self, sentence: str) -> None:
        self.body["system"] = [*_as_blocks(self.body.get("system")), *_as_blocks(sentence)]

    def repair_markers(self, *, strip: bool, drop_blocks: bool) -> bool:
        changed = False
        for message, blocks in self._replies(lines.hint(strip=strip or drop_blocks)):
            kept = []
            for block in blocks:
                # The model's own thinking is signed, so it stays as it is, whatever it says.
                if _is_marker(block):
                    thinking = get(block, "thinking")
                    repaired = "" if drop_blocks else lines.for_the_model(thinking, strip=strip)
                    block["thinking"], changed = repaired, changed or repaired != thinking
                    if not repaired.strip():
                        continue
                kept.append(block)
            message["content"] = kept or [_NOTHING_LEFT]
        return changed

    def drop_web_items(self, *, only_ours: bool) -> bool:
        if not self.may_hold(RELAY_ID_PREFIX if only_ours else "server_tool_use"):
            return False
        changed = False
        for message, blocks in self._replies(_OUR_WEB_CALL if only_ours else _ANY_WEB_CALL):
            kept = [b for b in blocks if not is_web(b) or (only_ours and not _is_from_relay(b))]
            message["content"] = kept or [_NOTHING_LEFT]
            changed |= len(kept) < len(blocks)
        return changed

    def supply_thinking(self) -> bool:
        lacking = [
            message
            for message in self.history
            if get(message, "role") == "assistant"
            and not _has_thinking(message)
            and any(self.calls_in([message]))
        ]
        for message in lacking:
            empty = {"type": "thinking", "thinking": "", "signature": ""}
            message["content"] = [empty, *get(message, "content")]
        return bool(lacking)

    def calls_in(self, entries: list[Lazy]) -> Iterator[Lazy]:
        for message in entries:
            if get(message, "role") == "assistant" and not is_string(message, "content"):
                yield from _of_type(get(message, "content"), "tool_use")

    def _replace(self, start: int, end: int, entries: list[Json]) -> None:
        """All results of one step stand in one message, ours and the client's."""
        history = self.history
        if (
            entries[-1]["role"] == "user"
            and get(next(iter(history[end : end + 1]), None), "role") == "user"
        ):
            entries[-1]["content"] += _as_blocks(get(history[end], "content"))
            end += 1
        history[start:end] = entries

    def _replies(self, mentioning: re.Pattern[bytes]) -> Iterator[tuple[Lazy, list[Lazy]]]:
        for message in self.history:
            has_blocks = get(message, "role") == "assistant" and not is_string(message, "content")
            if has_blocks and mentions(message, "content", mentioning):
                yield message, get(message, "content")

    def _call_ids(self) -> list[tuple[int, str]]:
        return [
            (index, call_id)
            for index, message in enumerate(self.history)
            if get(message, "role") == "assistant"
            for call_id in ids(message, "content")
        ]

    def _answer_in(self, reply: list[Lazy]) -> str:
        return text_of(get(reply[0], "content"))

    def _results_with_parts(self) -> Iterator[list[Lazy]]:
        for message in self.history:
            if not is_string(message, "content") and mentions(message, "content", _IMAGE):
                for result in _of_type(get(message, "content"), "tool_result"):
                    if not is_string(result, "content"):
                        yield get(result, "content") or []

    def _output_format(self) -> Lazy | None:
        form: Lazy | None = self.setting("output_config.format") or self.body.get("output_format")
        return form


def _has_thinking(message: Lazy) -> bool:
    if isinstance(blocks := unopened(message, "content"), list):
        return any(get(block, "type") in ("thinking", "redacted_thinking") for block in blocks)
    return mentions(message, "content", _THINKING)


def _of_type(blocks: list[Lazy], kind: str) -> list[Lazy]:
    return [block for block in blocks if get(block, "type") == kind]


def _as_blocks(content: str | list[Json] | None) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _is_marker(block: Lazy) -> bool:
    if get(block, "type") != "thinking":
        return False
    signature = get(block, "signature")
    return signature == SIGNATURE or (not signature and lines.only_markers(get(block, "thinking")))


def _is_from_relay(block: Lazy) -> bool:
    return str(get(block, "id") or get(block, "tool_use_id")).startswith(RELAY_ID_PREFIX)
