"""What a request of any format can be asked, and what can be done to it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar

from seekproxy.wire.aliases import Aliases
from seekproxy.wire.codec import Json, Lazy, get, members
from seekproxy.wire.turns import Recall, digest, is_random, position_in, turn_key

_DEFAULTS: Mapping[str, object] = {
    **dict.fromkeys(("temperature", "top_p", "n"), 1),
    **dict.fromkeys(("top_k", "frequency_penalty", "presence_penalty", "top_logprobs"), 0),
    **dict.fromkeys(("logprobs", "store", "background"), False),
    "parallel_tool_calls": True,
    "tool_choice": "auto",
}


def says_something(value: object, default: object = None) -> bool:
    """Null, empty and default values ask for nothing."""
    return value is not None and value != default and value not in ("", [], {})


class Request(ABC):
    history_key: ClassVar[str] = "messages"
    function_types: ClassVar[Collection[str | None]] = ("function",)
    """The tool types that can go upstream as plain functions."""
    call_id_key: ClassVar[str] = "id"

    def __init__(
        self, body: Json, content: bytes | None = None, *, thinks_by_default: bool = True
    ) -> None:
        """`content` is the JSON that the history came from."""
        self.body = body
        self.content = content
        self._thinks_by_default = thinks_by_default

    @property
    def history(self) -> list[Lazy]:
        history = self.body.get(self.history_key)
        return history if isinstance(history, list) else []

    @property
    def tools(self) -> list[Lazy]:
        return self.body.get("tools") or []

    @property
    def functions(self) -> list[Lazy]:
        return [tool for tool in self.tools if get(tool, "type") in self.function_types]

    def may_hold(self, words: str) -> bool:
        """One look through the bytes costs far less than one at each entry of a long history."""
        return self.content is None or words.encode() in self.content

    def setting(self, path: str) -> Any:
        """A dot leads into an object."""
        key, _, inner = path.partition(".")
        value = self.body.get(key)
        if not inner:
            return value
        return get(value, inner) if isinstance(value, dict) else None

    def sets(self, path: str) -> bool:
        return says_something(self.setting(path), _DEFAULTS.get(path))

    def set_default(self, path: str, value: str) -> bool:
        """False if the client has set it."""
        if self.sets(path):
            return False
        key, _, inner = path.partition(".")
        self.body[key] = {**(self.body.get(key) or {}), inner: value} if inner else value
        return True

    @property
    def thinks(self) -> bool:
        if switch := self.setting("thinking.type"):
            return bool(switch != "disabled")
        return self.effort != "none" if self.effort else self._thinks_by_default

    @property
    @abstractmethod
    def effort(self) -> str | None: ...

    @property
    def forces_a_tool(self) -> bool:
        return self._tool_choice not in (None, "auto", "none")

    @property
    def chooses_tools_freely(self) -> bool:
        return self._tool_choice in (None, "auto")

    @property
    def _tool_choice(self) -> str | None:
        choice = self.body.get("tool_choice")
        if isinstance(choice, dict) and choice:
            return get(choice, "type") or "function"
        return choice or None

    @property
    def forbids_parallel_calls(self) -> bool:
        return False

    @property
    def wants_structure(self) -> bool:
        return says_something(get(self._output_format(), "type"), "text")

    @property
    def is_prefilled(self) -> bool:
        roles = (get(message, "role") for message in reversed(self.history))
        return next((role for role in roles if role != "system"), None) == "assistant"

    @property
    def has_replies(self) -> bool:
        return any(get(entry, "role") == "assistant" for entry in self.history)

    def echoed(self) -> Json:
        """The members that we may change and that a reply repeats."""
        return {}

    def unknown_items(self) -> list[str]:
        return []

    def has_image_in_a_result(self) -> bool:
        return any(
            "image" in (get(part, "type") or "")
            for result in self._results_with_parts()
            for part in result
        )

    def set_tools(self, tools: list[Lazy]) -> None:
        self.body["tools"] = tools
        if not tools:
            for key in ("tools", "tool_choice", "parallel_tool_calls"):
                self.body.pop(key, None)

    def drop_from_functions(self, keys: Collection[str]) -> list[str]:
        """The keys that were there."""
        holders = [holder for tool in self.functions for holder in (tool, get(tool, "function"))]
        found = [(holder, key) for key in keys for holder in holders if holder and key in holder]
        for holder, key in found:
            del holder[key]
        return list(dict.fromkeys(key for _, key in found))

    def append(self, entries: list[Json]) -> None:
        self.body[self.history_key] = [*self.history, *entries]

    def restore_turns(self, recall: Recall) -> list[str]:
        """Replace each reply that is remembered by its original, and give the keys of those."""
        history, restored, start = self.history, [], len(self.history)
        # Backwards, so that a replacement moves nothing that is still to be looked at.
        for index, call_id in reversed(self._call_ids()):
            if index >= start:
                continue
            key = call_id if is_random(call_id) else turn_key(call_id, self._position_of(index))
            if not (turn := recall(key)):
                continue
            start, end = self._reply_around(index)
            replayed = history[start:end]
            calls = {get(call, self.call_id_key): call for call in self.calls_in(replayed)}
            if {*calls} != {*turn.client_calls} or digest(self._answer_in(replayed)) != turn.answer:
                continue
            # A client may have corrected a call, and the model must see the one that was run.
            # The client's calls are the last, and an earlier round may have used the same ids.
            for original in reversed(list(self.calls_in(list(turn.entries)))):
                own = calls.pop(get(original, self.call_id_key), None)
                for name, value in members(own, without=("index",)).items() if own else ():
                    original[name] = value
            self._replace(start, end, turn.entries)
            restored.append(key)
        return restored

    def _position_of(self, index: int) -> str:
        return position_in(self.history, self._reply_around(index)[0])

    def _reply_around(self, index: int) -> tuple[int, int]:
        """Where the reply that this entry belongs to starts and ends."""
        return index, index + 1

    def _replace(self, start: int, end: int, entries: list[Json]) -> None:
        self.history[start:end] = entries

    @abstractmethod
    def function_tool(self, name: str, description: str, schema: Json) -> Json: ...

    @abstractmethod
    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        """Rename the functions with reserved names, in their declarations and in the history.

        With `flatten`, the client's tools of other types become functions as well.
        """

    @abstractmethod
    def add_instruction(self, sentence: str) -> None: ...

    @abstractmethod
    def repair_markers(self, *, strip: bool, drop_blocks: bool) -> bool:
        """Put replayed markers into a form that upstream accepts. True if anything changed.

        `strip` removes every line of ours; `drop_blocks` whatever holds nothing but such lines.
        """

    def repair_searches(self) -> bool:
        """Put replayed search items into the form and place that DeepSeek demands."""
        return False

    def drop_web_items(self, *, only_ours: bool) -> bool:
        """Remove replayed search items, which a host without search refuses. True if any was."""
        return False

    def follow_stored_reply(self, recall: Recall) -> bool:
        """A client knows a relayed reply by its first round's id, but means the last round."""
        return False

    @abstractmethod
    def supply_thinking(self) -> bool:
        """Give thinking to each tool call whose client dropped it. True if there was one."""

    @abstractmethod
    def calls_in(self, entries: list[Lazy]) -> Iterator[Lazy]: ...

    @abstractmethod
    def _call_ids(self) -> list[tuple[int, str]]:
        """The id of each call and search item in the history, with the index of its entry."""

    @abstractmethod
    def _answer_in(self, reply: list[Lazy]) -> str: ...

    @abstractmethod
    def _results_with_parts(self) -> Iterator[list[Lazy]]: ...

    @abstractmethod
    def _output_format(self) -> Lazy | None: ...
