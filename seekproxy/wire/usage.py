"""Token counts, which each format spells in its own way."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from markers.record import Tokens
from seekproxy.wire.codec import Json

BILLED = "billed"
"""The member of a rewritten `usage` that holds upstream's own figures."""


class UsageFormat(ABC):
    @abstractmethod
    def read(self, usage: Json) -> Tokens: ...

    @abstractmethod
    def with_input(self, usage: Json, step: Tokens) -> Json:
        """The same, with the input of `step`, and all that depends on it to match."""


@dataclass(frozen=True)
class _WithCacheIncluded(UsageFormat):
    input: str
    output: str

    def read(self, usage: Json) -> Tokens:
        details = usage.get(f"{self.input}_details") or {}
        cached = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
        return Tokens(_count(usage, self.input), cached, _count(usage, self.output))

    def with_input(self, usage: Json, step: Tokens) -> Json:
        details = f"{self.input}_details"
        figures = {
            self.input: step.input,
            details: {**(usage.get(details) or {}), "cached_tokens": step.cached},
            "total_tokens": step.input + _count(usage, self.output),
            "prompt_cache_hit_tokens": step.cached,
            "prompt_cache_miss_tokens": step.input - step.cached,
        }
        return {key: figures.get(key, value) for key, value in usage.items()}


class _WithCacheApart(UsageFormat):
    def read(self, usage: Json) -> Tokens:
        cached = _count(usage, "cache_read_input_tokens")
        fresh = _count(usage, "input_tokens") + _count(usage, "cache_creation_input_tokens")
        return Tokens(fresh + cached, cached, _count(usage, "output_tokens"))

    def with_input(self, usage: Json, step: Tokens) -> Json:
        return {
            **usage,
            "input_tokens": step.input - step.cached,
            "cache_read_input_tokens": step.cached,
            "cache_creation_input_tokens": 0,
        }


CHAT_USAGE = _WithCacheIncluded("prompt_tokens", "completion_tokens")
RESPONSES_USAGE = _WithCacheIncluded("input_tokens", "output_tokens")
MESSAGES_USAGE = _WithCacheApart()


def summed(total: Json | None, more: Json | None) -> Json | None:
    if not total or not more:
        return total or more
    both = dict(total)
    for key, value in more.items():
        before = both.get(key)
        if isinstance(value, dict) and isinstance(before, dict):
            both[key] = summed(before, value)
        elif type(value) in (int, float) and type(before) in (int, float):
            both[key] = before + value
        elif before is None:
            both[key] = value
    return both


def updated(usage: Json | None, later: Json | None) -> Json:
    """Messages reports some counts at a reply's start, and others, or all anew, at its end."""
    return {**(usage or {}), **{k: v for k, v in (later or {}).items() if v is not None}}


def _count(usage: Json, key: str) -> int:
    count = usage.get(key)
    return int(count) if isinstance(count, int | float) else 0
