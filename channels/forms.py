"""The forms of the config file's sections.

A section's keys, types and defaults are those of the dataclass that it fills. Only what a type
cannot say is written here. No message quotes a value: people paste keys into the wrong places.
"""

import dataclasses
import re
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    create_model,
    model_validator,
)

from channels.channel import Channel
from channels.relay import FREE, EngineChoice, RelaySettings
from channels.spelling import folded, key_of
from channels.table import Table
from channels.urls import BaseUrl, canonical_host
from channels.ways import ENDPOINTS


class Form(BaseModel):
    model_config = ConfigDict(
        alias_generator=key_of, extra="allow", str_strip_whitespace=True, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _read_keys_in_any_case(cls, section: object) -> dict[str, object]:
        if not isinstance(section, dict):
            raise ValueError("should be an object in { }")
        return {cls.spelling_of(k) or k: v for k, v in section.items() if v is not None}

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(map(key_of, cls.model_fields))

    @classmethod
    def spelling_of(cls, key: str) -> str | None:
        return next((known for known in cls.known_keys() if folded(known) == folded(key)), None)

    @property
    def unknown_keys(self) -> list[str]:
        return list(self.model_extra or ())

    def has_unknown_key(self, like: re.Pattern[str]) -> bool:
        return any(map(like.search, self.unknown_keys))

    def given(self) -> dict[str, Any]:
        """The values that the file gives, under the names of their fields."""
        fields = self.model_fields_set & type(self).model_fields.keys()
        return {name: getattr(self, name) for name in fields}


_F = TypeVar("_F", bound=Form)


def fill(form: type[_F], data: object) -> _F:
    """Raises ValueError with words for the user."""
    try:
        return form.model_validate(data)
    except ValidationError as error:
        raise ValueError("; ".join(map(_describe, error.errors()))) from None


def _describe(error: Mapping[str, Any]) -> str:
    message = re.sub(r"^(Value error,|Input|Tuple) ", "", error["msg"])
    message = message.replace("valid tuple", "list in [ ]").replace("Field required", "is missing")
    message = message.replace("have at least 1 item after validation, not 0", "not be empty")
    message = re.sub("a valid boolean.*", "true or false", message)
    path = (str(step + 1) if isinstance(step, int) else step for step in error["loc"])
    return f"{'.'.join(path) or 'it'} {message}"


def word(value: object) -> object:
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
    return dataclasses.replace(url, path=url.path.removesuffix(ending))


# Some vendors' keys would pass for a name, but for their long run of letters and digits.
_VARIABLE_NAME = r"(?!.*(?=(?:[A-Za-z]*\d){3})[A-Za-z\d]{20})[A-Za-z_]\w*"
_AnyCase = BeforeValidator(word)
_Domains = tuple[Annotated[str, AfterValidator(_domain)], ...]
_STRICTER_TYPES: Mapping[str, object] = {
    "source": Annotated[str, _AnyCase, _matching(r"\w[\w .-]*", "a name such as my-provider")],
    "base_url": Annotated[BaseUrl, PlainValidator(_base_url)],
    "model_ids": Annotated[tuple[str, ...], Field(min_length=1)],
    "api_key_env": Annotated[
        str, _matching(_VARIABLE_NAME, "a variable's name without a $, not the key")
    ],
    "max_calls": Annotated[int, Field(ge=1)],
    "allowed_domains": _Domains,
    "blocked_domains": _Domains,
}


def _in_any_case(annotation: object) -> object:
    """A choice between words becomes one list of them, so that a mistake gets one message."""
    is_union = get_origin(annotation) in (Union, UnionType)
    choices = [c for c in get_args(annotation) if c is not NoneType] if is_union else [annotation]
    if any(get_origin(choice) is not Literal for choice in choices):
        return annotation
    words = tuple(word for choice in choices for word in get_args(choice))
    return Annotated[Literal[words], _AnyCase]


def _form_of(section: type, *, without: tuple[str, ...] = (), **types: object) -> type[Form]:
    annotations, stricter = get_type_hints(section), {**_STRICTER_TYPES, **types}
    fields: dict[str, Any] = {
        field.name: (
            stricter.get(field.name) or _in_any_case(annotations[field.name]),
            ... if field.default is dataclasses.MISSING else field.default,
        )
        for field in dataclasses.fields(section)
        if field.name not in without
    }
    return create_model(section.__name__, __base__=Form, **fields)


def _check_engine(form: Form) -> Form:
    engine = EngineChoice(**form.given())
    if engine.name == "searxng" and not engine.base_url:
        raise ValueError('is searxng, which needs a baseUrl: {"name": "searxng", "baseUrl": "URL"}')
    if engine.name == FREE and (engine.base_url or engine.api_key_env):
        raise ValueError(f"is {FREE}, which takes no baseUrl or apiKeyEnv")
    return form


def _named(engine: object) -> object:
    return {"name": engine} if isinstance(engine, str) else engine


def _list_of_engines(form: Any) -> object:
    engine: Any = Annotated[form, BeforeValidator(_named), AfterValidator(_check_engine)]
    return tuple[engine, ...]


ChannelForm = _form_of(Channel)
# One address or one key for every source would send a key to a host that it is not meant for.
DefaultsForm = _form_of(Channel, without=("source", "base_url", "api_key_env"))
RelayForm = _form_of(RelaySettings, engines=_list_of_engines(_form_of(EngineChoice)))


class TopLevelForm(Form):
    save_searches: bool = Table.save_searches


class FileForm(Form):
    """Its parts are read one by one, so that a mistake costs only the part that has it."""

    channels: list[Any] | None = None
    defaults: Any = {}
    relay: Any = {}
    save_searches: Any = None
