"""What providers serve today. This changes every few weeks, so it is data and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Format = Literal["chat", "responses", "messages"]
Search = Literal["deepseek_web_search", "web_search", "relay", "off"]
Evidence = Literal["documented", "reported", "unverified"]

ENDPOINTS: Mapping[Format, str] = {
    "chat": "/chat/completions",
    "responses": "/responses",
    "messages": "/messages",
}


@dataclass(frozen=True)
class Model:
    ids: tuple[str, ...]
    """Today's id, then its aliases."""
    search: Search
    evidence: Mapping[Format, Evidence]
    """A format that is left out is unverified."""
    messages_alias: str | None = None
    """A glob of further names under which the Messages API serves this model."""
    web_search_works_on: tuple[Format, ...] = ()
    """Where a client's own `web_search` works although the model's way is another."""


@dataclass(frozen=True)
class Source:
    base_urls: tuple[str, ...]
    """Today's, then the earlier ones."""
    messages_url: str
    """Where today's Messages API lives. The other formats are under the first base URL."""
    key_env: str
    models: tuple[Model, ...]
    session_header: str | None = None
    """A header in which every client must name its conversation."""


_ZEN_AND_GO_FLASH = (
    Model(("deepseek-v4.1-flash", "deepseek-v4-flash"), "deepseek_web_search", {}),
    Model(("deepseek-v4.1-flash-fast",), "deepseek_web_search", {}),
)

SOURCES: Mapping[str, Source] = {
    "deepseek": Source(
        base_urls=("https://api.deepseek.com",),
        messages_url="https://api.deepseek.com/anthropic/v1",
        key_env="DEEPSEEK_API_KEY",
        models=(
            Model(
                (
                    "deepseek-flash",
                    "deepseek-v4-flash",
                    "deepseek-v4-flash-vision-exp",
                    "deepseek-chat",
                ),
                "deepseek_web_search",
                dict.fromkeys(ENDPOINTS, "documented"),
                messages_alias="claude*",
                web_search_works_on=("messages",),
            ),
            Model(
                ("deepseek-v4-pro",),
                "web_search",
                dict.fromkeys(ENDPOINTS, "documented"),
                messages_alias="claude-opus*",
            ),
        ),
    ),
    "opencode": Source(
        base_urls=(
            "https://opencode.ai/inference/openai/v1",
            "https://opencode.ai/inference/anthropic/v1",
            "https://opencode.ai/zen/v1",
        ),
        messages_url="https://opencode.ai/inference/anthropic/v1",
        key_env="OPENCODE_API_KEY",
        models=(
            *_ZEN_AND_GO_FLASH,
            Model(("deepseek-v4.1-flash-ultra-fast",), "deepseek_web_search", {}),
            Model(
                ("deepseek-v4.1-flash-free", "deepseek-v4-flash-free"), "deepseek_web_search", {}
            ),
            Model(("deepseek-v4-pro",), "web_search", {}),
        ),
    ),
    "opencode-go": Source(
        base_urls=(
            "https://opencode.ai/inference/go/openai/v1",
            "https://opencode.ai/inference/go/anthropic/v1",
            "https://opencode.ai/zen/go/v1",
        ),
        messages_url="https://opencode.ai/inference/go/anthropic/v1",
        key_env="OPENCODE_API_KEY",
        models=(
            *_ZEN_AND_GO_FLASH,
            Model(("deepseek-v4-pro",), "web_search", {"messages": "reported"}),
        ),
        session_header="x-opencode-session",
    ),
}
