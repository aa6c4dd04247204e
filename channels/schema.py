"""The config file's form, and its reading into a table.

No warning quotes a value: people paste keys into the wrong places.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from channels.builtin import ENDPOINTS, SOURCES, Search
from channels.channel import Channel, History, Sources
from channels.relay import DEFAULT_RELAY_URL, RelaySettings
from channels.table import Table
from channels.urls import BaseUrl, canonical_host

# Unknown keys that cannot just be passed over: a key or a limit may depend on them.
_MAY_MEAN_AN_ADDRESS = re.compile(r"base|host|endpoint|^(api|server)?_?ur[li]s?$", re.IGNORECASE)
_MAY_MEAN_A_LIMIT = re.compile("domain|block|allow|deny|max|limit|base|url|key", re.IGNORECASE)


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _matching(pattern: str, hint: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"should be {hint}")
        return value

    return AfterValidator(check)


def _domain(value: str) -> str:
    try:
        return canonical_host(re.sub(r"(?i)^(https?://)?(\*?\.)?|/$", "", value))
    except ValueError:
        raise ValueError("should be a domain such as example.com, without a path") from None


def _base_url(value: object) -> BaseUrl:
    """People paste the whole URL of an endpoint."""
    url = BaseUrl.parse(str(value))
    ending = next((end for end in ENDPOINTS.values() if url.path.endswith(end)), "")
    return replace(url, path=url.path.removesuffix(ending))


_AnyCase = BeforeValidator(_word)
_Url = Annotated[BaseUrl, PlainValidator(_base_url)]
_Variable = Annotated[str, _matching(r"[A-Za-z_]\w*", "a variable's name without a $, not the key")]
_Domains = tuple[Annotated[str, AfterValidator(_domain)], ...]


class _Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _read_keys_in_any_case(cls, section: object) -> dict[str, object]:
        if not isinstance(section, dict):
            raise ValueError("should be an object in { }")
        known = {_folded(name): to_camel(name) for name in cls.model_fields}
        return {known.get(_folded(k)) or k: v for k, v in section.items() if v is not None}

    def has_unknown_key(self, like: re.Pattern[str]) -> bool:
        return any(map(like.search, self.model_extra or ()))

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}


def _folded(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


class _Entry(_Section):
    source: Annotated[str, _AnyCase, _matching(r"\w[\w .-]*", "a name such as my-provider")]
    base_url: _Url | None = None
    model_ids: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    search: Annotated[Search, _AnyCase] | None = None
    read_urls: bool = False
    markers: bool = True
    history: Annotated[History, _AnyCase] = "keep"
    sources: Annotated[Sources, _AnyCase] = "thinking"
    api_key_env: _Variable | None = None

    model_config = ConfigDict(protected_namespaces=())

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not self.base_url and self.source not in SOURCES:
            raise ValueError(f"needs a baseUrl, since its source is none of {', '.join(SOURCES)}")
        return self


class _Relay(_Section):
    base_url: _Url = DEFAULT_RELAY_URL
    api_key_env: _Variable | None = None
    max_calls: int = Field(RelaySettings.max_calls, ge=1)
    allowed_domains: _Domains = ()
    blocked_domains: _Domains = ()


class _File(_Section):
    channels: list[Any] | None = None
    relay: Any = {}


_S = TypeVar("_S", bound=_Section)


def _validate(model: type[_S], data: object, place: str, warnings: list[str]) -> _S:
    try:
        section = model.model_validate(data)
    except ValidationError as error:
        raise ValueError("; ".join(map(_describe, error.errors()))) from None
    warnings += (f"unknown key {key!r} in {place}" for key in section.model_extra or ())
    return section


def _describe(error: Mapping[str, Any]) -> str:
    message = re.sub(r"^(Value error,|Input|Tuple) ", "", error["msg"])
    message = message.replace("valid tuple", "list in [ ]").replace("Field required", "is missing")
    message = message.replace("have at least 1 item after validation, not 0", "not be empty")
    return f"{'.'.join(map(str, error['loc'])) or 'it'} {message}"


def read_table(document: object) -> tuple[Table, list[str]]:
    """The table and its warnings. Raises ValueError where the document is no config at all."""
    warnings: list[str] = []
    file = _validate(_File, document, "the file", warnings)
    relay = None
    try:
        section = _validate(_Relay, file.relay, "relay", warnings)
        if section.has_unknown_key(_MAY_MEAN_A_LIMIT):
            raise ValueError("an unknown key may be a misspelt setting")
        relay = RelaySettings(**section.values())
    except ValueError as error:
        warnings.append(f"the relay is off: {error}")
    if file.channels is None:
        if file.has_unknown_key(re.compile(r"^[^$_]")):
            raise ValueError(f'"channels" is missing; {warnings[0]}')
        return Table(relay=relay), warnings

    channels: list[Channel] = []
    doubts: dict[str, str] = {}
    for number, data in enumerate(file.channels, 1):
        try:
            entry = _validate(_Entry, data, f"channel {number}", warnings)
        except ValueError as error:
            warnings.append(f"channel {number} is left out: {error}")
            for key, value in data.items() if isinstance(data, dict) else ():
                if _folded(key) == "source":
                    doubts[str(_word(value))] = warnings[-1]
            continue
        channels.append(Channel(**entry.values()))
        if not entry.base_url and entry.has_unknown_key(_MAY_MEAN_AN_ADDRESS):
            doubts[entry.source] = f"channel {number} has an unknown key that may mean baseUrl"
    return Table(tuple(channels), relay, doubts), warnings
