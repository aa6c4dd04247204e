"""What a request of any format can be asked, and what can be done to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar

from seekproxy.wire.aliases import Aliases
from seekproxy.wire.codec import Json, get
from seekproxy.wire.places import is_unique, memory_key, place

Recall = Callable[[str], list[Any] | None]
"""From a key of `places` to what was hidden from that reply."""

_FILTERS = ("allowed_domains", "blocked_domains", "user_location", "filters")


def is_set(value: object, default: object = None) -> bool:
    """Null, empty and default values ask for nothing."""
    return value is not None and value != default and value not in ("", [], {})


def has_filters(tool: Json) -> bool:
    def says_something(container: Json, key: str) -> bool:
        value = get(container, key)
        if isinstance(value, dict):
            return any(says_something(value, inner) for inner in value if inner != "type")
        return is_set(value)

    return any(says_something(tool, key) for key in _FILTERS)


class Request(ABC):
    """Each method that yields words yields them as they appear in the request's note."""

    history_key: ClassVar[str] = "messages"
    function_types: ClassVar[Collection[str | None]] = ("function",)
    """The tool types that can go upstream as plain functions."""

    def __init__(self, body: Json) -> None:
        self.body = body
        self.tools: list[Json] = body.get("tools") or []

    @property
    def history(self) -> list[Json]:
        history = self.body.get(self.history_key)
        return history if isinstance(history, list) else []

    @property
    @abstractmethod
    def thinking_off(self) -> bool: ...

    def fixed_outcomes(self) -> Iterator[str]:
        """Demands on the reply that no way of searching can meet."""
        choice = self.body.get("tool_choice")
        if isinstance(choice, dict) and choice:
            choice = get(choice, "type") or "a function"
        if is_set(choice, "auto"):
            yield "tool_choice is not auto"
        if is_set(self.body.get("n"), 1):
            yield "n is above 1"
        if is_set(get(self._output_format(), "type"), "text"):
            yield "it asks for structured output"
        if self._is_prefilled():
            yield "the reply is prefilled"
        if not self.tools and not self.thinking_off and self._lacks_reasoning():
            yield "with a tool, its last tool calls would need their reasoning"

    def lost_settings(self) -> Iterator[str]:
        """Settings that a provider's own search would switch off, changing the reply's meaning."""
        if self._any_set({"stop": None, "stop_sequences": None}):
            yield "it has stop sequences"
        if is_set(self.body.get("seed")):
            yield "it has a seed"
        if self.body.get("temperature") == 0 and self.thinking_off:
            yield "temperature is 0 with thinking off"
        if self._forbids_parallel_calls():
            yield "parallel tool calls are turned off"

    def refused_fields(self) -> list[str]:
        """What DeepSeek answers with a 400 beside `deepseek_web_search`."""
        return []

    def ignored_settings(self) -> list[str]:
        """What DeepSeek ignores beside `deepseek_web_search`, at no cost to the meaning."""
        sampling = {"temperature": 1, "top_p": 1, "top_k": 0}
        return self._any_set({**sampling, "frequency_penalty": 0, "presence_penalty": 0})

    @abstractmethod
    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        """Rename the functions with reserved names, in their declarations and in the history.

        With `flatten`, the client's tools of other types become functions as well.
        """

    def search_tool(self, kind: str) -> Json:
        return {"type": kind}

    def set_tools(self, tools: list[Json]) -> None:
        self.body["tools"] = self.tools = tools

    @abstractmethod
    def repair_history(self, *, strip: bool) -> bool:
        """Put replayed markers into the form that upstream accepts. True if anything changed."""

    @abstractmethod
    def restore_hidden(self, recall: Recall) -> None:
        """Put back the search items that earlier replies in this history were cleared of."""

    def _any_set(self, defaults: Mapping[str, object]) -> list[str]:
        return [key for key, default in defaults.items() if is_set(self.body.get(key), default)]

    def _forbids_parallel_calls(self) -> bool:
        return False

    @abstractmethod
    def _output_format(self) -> Json | None: ...

    def _is_prefilled(self) -> bool:
        roles = (get(message, "role") for message in reversed(self.history))
        return next((role for role in roles if role != "system"), None) == "assistant"

    @abstractmethod
    def _lacks_reasoning(self) -> bool:
        """Whether a tool call since the last user message came back without its reasoning."""


def recall_reply(
    recall: Recall, call_ids: list[str], history: list[Json], index: int
) -> list[Any] | None:
    """What was hidden from the reply that starts at `index` and made these calls."""
    for call_id in call_ids:
        key = call_id if is_unique(call_id) else memory_key(call_id, place(history, index))
        if hidden := recall(key):
            return hidden
    return None


def put_back(
    turn: list[Json],
    phases: list[list[Json]],
    is_marker: Callable[[Json], bool],
    is_thinking: Callable[[Json], bool],
) -> list[Json]:
    """One reply's items, with each phase's native items before the marker that stood for them.

    Where the client did not keep the markers, all of them go after the opening thinking.
    """
    places = [index for index, item in enumerate(turn) if is_marker(item)]
    if len(places) != len(phases):
        places = [next(i for i, item in enumerate(turn) if not is_thinking(item))] * len(phases)
    restored = list(turn)
    for index, phase in reversed(list(zip(places, phases, strict=True))):
        restored[index:index] = phase
    return restored
