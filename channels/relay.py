"""The relay's settings: which engines the user has named, and within which limits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, cast, get_args

from channels.urls import BaseUrl

EngineName = Literal[
    "deepseek", "opencode", "ollama", "tavily", "exa", "parallel", "searxng", "jina"
]
FREE = "free"
ENGINE_WORDS: tuple[str, ...] = (*get_args(EngineName), FREE)
"""What a user may write in `relay.engines`, or after `--engine`."""

_FREE_ENGINES: tuple[EngineName, ...] = ("tavily", "parallel", "exa")

DEFAULT_RELAY_URL = BaseUrl.parse("https://api.deepseek.com")


@dataclass(frozen=True)
class EngineChoice:
    """One entry of `relay.engines`."""

    name: EngineName | Literal["free"]
    base_url: BaseUrl | None = None
    api_key_env: str | None = None


@dataclass(frozen=True)
class EngineSettings:
    name: EngineName
    base_url: BaseUrl | None = None
    api_key_env: str | None = None
    keyless: bool = False
    """Named through `free`, so it must not be given a key that would make it charge."""


@dataclass(frozen=True)
class RelaySettings:
    base_url: BaseUrl = DEFAULT_RELAY_URL
    api_key_env: str | None = None
    max_calls: int = 8
    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()
    engines: tuple[EngineChoice, ...] = ()

    @property
    def key_env(self) -> str | None:
        if self.api_key_env or self.base_url.origin != DEFAULT_RELAY_URL.origin:
            return self.api_key_env
        return "DEEPSEEK_API_KEY"

    def with_engines(self, names: Iterable[str]) -> Self:
        """These engines in place of the config's, each set up as the config has it, if it does."""
        choices: list[EngineChoice] = []
        for name in dict.fromkeys(name.strip().lower() for name in names):
            if name not in ENGINE_WORDS:
                raise ValueError(f"{name!r} is no engine; choose from {', '.join(ENGINE_WORDS)}")
            configured = [choice for choice in self.engines if choice.name == name]
            choices += configured or [EngineChoice(cast(EngineName, name))]
        return replace(self, engines=tuple(choices)) if choices else self

    def engines_in_order(self) -> Iterator[EngineSettings]:
        """With no engine named, a channel that is pinned to the relay uses DeepSeek's."""
        for choice in self.engines or (EngineChoice("deepseek"),):
            if choice.name == "free":
                yield from (EngineSettings(name, keyless=True) for name in _FREE_ENGINES)
            elif choice.name == "deepseek" and not choice.base_url:
                key_env = choice.api_key_env or self.api_key_env
                yield EngineSettings("deepseek", self.base_url, key_env)
            else:
                yield EngineSettings(choice.name, choice.base_url, choice.api_key_env)
