"""The ways in which a model can be given search. Each is data; `seekproxy.upstream` applies it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

Format = Literal["chat", "responses", "messages"]
Pin = Literal["deepseek_web_search", "web_search", "web_search_20250305", "relay", "off"]
"""What `search` may be in the config."""

Trust = Literal["reliable", "patchy", "unverified"]
Trait = Literal[
    "stop",
    "seed",
    "greedy",
    "serial_calls",
    "filters",
    "server_tools",
    "unknown_items",
    "tool_image",
    "functions_without_thinking",
]
"""Something about a request that a way cannot serve. `upstream/fit.py` says what each means."""

ENDPOINTS: Mapping[Format, str] = {
    "chat": "/chat/completions",
    "responses": "/responses",
    "messages": "/messages",
}
SIDE_PATHS: Mapping[str, Format] = {
    "/responses/compact": "responses",
    "/responses/input_tokens": "responses",
    "/messages/count_tokens": "messages",
}
"""These take a conversation, markers and all, but ask for no reply that could search."""


@dataclass(frozen=True)
class Way:
    name: str
    format: Format
    """In which the request goes upstream. A Chat request can be bridged to the other two."""
    tool: Mapping[str, str] | None
    """The provider's own search tool. None for the relay, which declares functions."""
    trust: Trust = "unverified"
    trust_beside_functions: Trust = "unverified"
    has_fee: bool = False

    unfit_for: tuple[Trait, ...] = ("stop", "seed", "greedy", "serial_calls", "filters")
    refuses: tuple[str, ...] = ()
    """Settings that are answered with an error. A dot leads into an object."""
    ignores: tuple[str, ...] = ()
    """Settings that stop working, at no cost to what the reply means."""

    reserved_names: tuple[str, ...] = ("web_search",)
    flattens_tools: bool = False
    """Whether custom and namespaced tools must go as plain functions."""
    drops_from_tools: tuple[str, ...] = ()
    url_reader: Mapping[str, str] | None = None
    """The tool that `readUrls` adds."""
    settings_beside_functions: Mapping[str, str] = field(default_factory=dict)
    """Defaults that must be written out, or the search stays idle."""
    hint_beside_functions: str | None = None
    """A sentence for the instructions, without which the model overlooks the tool."""

    item_types: tuple[str, ...] = ()
    """The provider's own name for its search tool, and then those of its other web tools."""
    hides_queries: bool = False
    """Whether a reply's annotations are the only sign of its search."""

    @property
    def is_relay(self) -> bool:
        return self.tool is None

    @property
    def id(self) -> str:
        return f"{self.name} on {self.format}"

    def trusted(self, alone: Trust, beside_functions: Trust | None = None) -> Self:
        return replace(self, trust=alone, trust_beside_functions=beside_functions or alone)


_DEEPSEEK_SEARCH, _READ_URL = "deepseek_web_search", "deepseek_read_url"
_SAMPLING = ("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty")

_DEEPSEEK_ON_CHAT = Way(
    _DEEPSEEK_SEARCH,
    "chat",
    {"type": _DEEPSEEK_SEARCH},
    unfit_for=(*Way.unfit_for, "server_tools", "tool_image", "functions_without_thinking"),
    refuses=("web_search_options", "logprobs", "top_logprobs"),
    ignores=_SAMPLING,
    reserved_names=("search", "open", "find", "image_search", _DEEPSEEK_SEARCH, _READ_URL),
    flattens_tools=True,
    drops_from_tools=("strict", "defer_loading"),
    url_reader={"type": _READ_URL},
)

DEEPSEEK_SEARCH = (
    _DEEPSEEK_ON_CHAT,
    replace(
        _DEEPSEEK_ON_CHAT,
        format="responses",
        unfit_for=(*_DEEPSEEK_ON_CHAT.unfit_for, "unknown_items"),
        refuses=("top_logprobs", "previous_response_id", "conversation"),
        ignores=(
            *_SAMPLING,
            *("parallel_tool_calls", "include", "max_tool_calls", "store"),
            *("reasoning.summary", "text.verbosity"),
        ),
        settings_beside_functions={"reasoning.effort": "high"},
        hint_beside_functions=(
            f"You can search the web with the built-in {_DEEPSEEK_SEARCH} tool; "
            "use it for anything recent, or that you are unsure of."
        ),
    ),
    replace(
        _DEEPSEEK_ON_CHAT,
        format="messages",
        tool={"type": _DEEPSEEK_SEARCH, "name": _DEEPSEEK_SEARCH},
        url_reader={"type": _READ_URL, "name": _READ_URL},
        refuses=(),
        ignores=(*_SAMPLING, "thinking.budget_tokens"),
    ),
)
RESPONSES_SEARCH = Way("web_search", "responses", {"type": "web_search"})
MESSAGES_SEARCH = Way(
    "web_search", "messages", {"type": "web_search_20250305", "name": "web_search"}
)

# The relay is ordinary function calling, under which all settings keep working.
RELAY: Mapping[Format, Way] = {
    format: Way(
        "relay",
        format,
        None,
        unfit_for=(),
        # A stored conversation would get each round's input again.
        refuses=("conversation",),
        reserved_names=("web_search", "open_page"),
    ).trusted("reliable")
    for format in ENDPOINTS
}

PINNED: Mapping[Pin, tuple[Way, ...]] = {
    "deepseek_web_search": DEEPSEEK_SEARCH,
    "web_search": (RESPONSES_SEARCH, MESSAGES_SEARCH),
    "web_search_20250305": (MESSAGES_SEARCH,),
    "relay": tuple(RELAY.values()),
    "off": (),
}
