"""What providers serve today. This changes every few weeks, so it is data and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from channels.ways import DEEPSEEK_SEARCH, MESSAGES_SEARCH, RESPONSES_SEARCH, Way


@dataclass(frozen=True)
class Model:
    ids: tuple[str, ...]
    """Today's id, then its aliases."""
    ways: tuple[Way, ...]
    """Among ways that are trusted alike, the earlier is tried first."""
    messages_alias: str | None = None
    """A glob of further names under which the Messages API serves this model."""


@dataclass(frozen=True)
class Quirks:
    """How a host differs from others. The defaults are the careful ones."""

    takes_any_thinking: bool = False
    """Whether it accepts replayed thinking that it did not write and sign."""
    needs_token_limit: bool = True
    """Whether Messages demands `max_tokens`."""
    thinking_key: str = "reasoning_content"
    """Where a Chat reply carries its thinking."""


@dataclass(frozen=True)
class Source:
    base_urls: tuple[str, ...]
    """Today's, then the others."""
    key_env: str
    models: tuple[Model, ...] = ()
    ways: tuple[Way, ...] | None = None
    """Of any model that is not listed. None where the model's name decides."""
    example_model: str | None = None
    """For a source that lists no models."""
    messages_bases: Mapping[str, str] = field(default_factory=dict)
    """From the base path of Chat to that of Messages, where the two differ."""
    other_hosts: tuple[str, ...] = ()
    """Names or globs that serve the same paths."""
    session_header: str | None = None
    """A header in which every client must name its conversation."""
    quirks: Quirks = Quirks()
    on_by_default: bool = False


FLASH_ELSEWHERE = (*DEEPSEEK_SEARCH, MESSAGES_SEARCH)
PRO_ELSEWHERE = (RESPONSES_SEARCH, MESSAGES_SEARCH)

WITHOUT_THINKING = ("deepseek-chat",)
"""Models that think only when asked to."""
STRICT_PATHS = ("/beta/",)
"""Elsewhere, DeepSeek's models ignore a function's `strict`."""

_ZEN_AND_GO_FLASH = (
    Model(("deepseek-v4.1-flash", "deepseek-v4-flash"), FLASH_ELSEWHERE),
    Model(("deepseek-v4.1-flash-fast",), FLASH_ELSEWHERE),
)
_PAID_RESPONSES = replace(RESPONSES_SEARCH, has_fee=True)
_PAID_MESSAGES = replace(MESSAGES_SEARCH, has_fee=True)
_OPENROUTER_SEARCH = "openrouter:web_search"
_OPENROUTER_ITEMS = (_OPENROUTER_SEARCH, "openrouter:web_fetch")

SOURCES: Mapping[str, Source] = {
    "deepseek": Source(
        base_urls=("https://api.deepseek.com",),
        key_env="DEEPSEEK_API_KEY",
        models=(
            Model(
                (
                    "deepseek-flash",
                    "deepseek-v4-flash",
                    "deepseek-v4-flash-vision-exp",
                    "deepseek-chat",
                    "deepseek-reasoner",
                ),
                (
                    *(way.trusted("reliable", "patchy") for way in DEEPSEEK_SEARCH),
                    MESSAGES_SEARCH.trusted("reliable"),
                ),
                messages_alias="claude*",
            ),
            Model(
                ("deepseek-v4-pro",),
                tuple(way.trusted("reliable") for way in PRO_ELSEWHERE),
                messages_alias="claude-opus*",
            ),
        ),
        messages_bases=dict.fromkeys(("", "/v1", "/beta"), "/anthropic/v1"),
        quirks=Quirks(takes_any_thinking=True, needs_token_limit=False),
        on_by_default=True,
    ),
    "opencode": Source(
        base_urls=(
            "https://opencode.ai/inference/openai/v1",
            "https://opencode.ai/inference/anthropic/v1",
            "https://opencode.ai/zen/v1",
        ),
        key_env="OPENCODE_API_KEY",
        models=(
            *_ZEN_AND_GO_FLASH,
            Model(("deepseek-v4.1-flash-ultra-fast",), FLASH_ELSEWHERE),
            Model(("deepseek-v4.1-flash-free", "deepseek-v4-flash-free"), FLASH_ELSEWHERE),
            Model(("deepseek-v4-pro",), PRO_ELSEWHERE),
        ),
        messages_bases={"/inference/openai/v1": "/inference/anthropic/v1"},
        on_by_default=True,
    ),
    "opencode-go": Source(
        base_urls=(
            "https://opencode.ai/inference/go/openai/v1",
            "https://opencode.ai/inference/go/anthropic/v1",
            "https://opencode.ai/zen/go/v1",
        ),
        key_env="OPENCODE_API_KEY",
        models=(
            *_ZEN_AND_GO_FLASH,
            Model(("deepseek-v4-pro",), (MESSAGES_SEARCH, RESPONSES_SEARCH)),
        ),
        messages_bases={"/inference/go/openai/v1": "/inference/go/anthropic/v1"},
        session_header="x-opencode-session",
        on_by_default=True,
    ),
    "openrouter": Source(
        base_urls=("https://openrouter.ai/api/v1",),
        key_env="OPENROUTER_API_KEY",
        ways=(
            replace(_PAID_RESPONSES, item_types=_OPENROUTER_ITEMS),
            replace(_PAID_MESSAGES, item_types=_OPENROUTER_ITEMS),
            Way(
                _OPENROUTER_SEARCH,
                "chat",
                {"type": _OPENROUTER_SEARCH},
                has_fee=True,
                hides_queries=True,
            ),
        ),
        example_model="deepseek/deepseek-v4.1-flash",
        quirks=Quirks(thinking_key="reasoning"),
    ),
    # Its Messages API searches only for a request that claims to come from Claude Code.
    "alibaba": Source(
        base_urls=(
            "https://dashscope.aliyuncs.com/compatible-mode/v1",
            "https://dashscope.aliyuncs.com/apps/anthropic",
        ),
        key_env="DASHSCOPE_API_KEY",
        ways=(_PAID_RESPONSES,),
        example_model="deepseek-v4.1-flash",
        messages_bases={"/compatible-mode/v1": "/apps/anthropic/v1"},
        other_hosts=(
            "dashscope-intl.aliyuncs.com",
            "cn-hongkong.dashscope.aliyuncs.com",
            "*.maas.aliyuncs.com",
            "token-plan.maas.qianwenaiapi.com",
            "token-plan.maas.qwencloudapi.com",
        ),
    ),
    "volcengine": Source(
        base_urls=(
            "https://ark.cn-beijing.volces.com/api/v3",
            "https://ark.cn-beijing.volces.com/api/coding/v3",
            "https://ark.cn-beijing.volces.com/api/plan/v3",
        ),
        key_env="ARK_API_KEY",
        ways=(replace(_PAID_RESPONSES, refuses=("caching",)),),
        example_model="deepseek-v4-1-flash-261017",
        other_hosts=("ark.ap-southeast.bytepluses.com",),
    ),
    # Only Messages searches for all of its DeepSeek models.
    "tencent": Source(
        base_urls=("https://tokenhub.tencentmaas.com/v1",),
        key_env="TOKENHUB_API_KEY",
        ways=(_PAID_MESSAGES, _PAID_RESPONSES),
        example_model="deepseek-v4.1-flash",
        other_hosts=(
            "tokenhub-intl.tencentmaas.com",
            "tokenhub.tencentcloudmaas.com",
            "tokenhub-intl.tencentcloudmaas.com",
        ),
    ),
    "fireworks": Source(
        base_urls=("https://api.fireworks.ai/inference/v1",),
        key_env="FIREWORKS_API_KEY",
        ways=(_PAID_RESPONSES, _PAID_MESSAGES),
        example_model="accounts/fireworks/models/deepseek-v4p1-flash",
    ),
    "siliconflow": Source(
        base_urls=("https://api.siliconflow.cn/v1",),
        key_env="SILICONFLOW_API_KEY",
        ways=(),
        example_model="deepseek-ai/DeepSeek-V4.1-Flash",
        other_hosts=("api.siliconflow.com",),
    ),
    "ollama": Source(
        base_urls=("https://ollama.com/v1",),
        key_env="OLLAMA_API_KEY",
        ways=(),
        example_model="deepseek-v4.1-flash",
        quirks=Quirks(thinking_key="reasoning"),
    ),
}


def source_at(host: str) -> str | None:
    """The first known source that is served from this host."""
    for name, source in SOURCES.items():
        hosts = (urlsplit(source.base_urls[0]).netloc, *source.other_hosts)
        if any(fnmatchcase(host.lower(), pattern) for pattern in hosts):
            return name
    return None
