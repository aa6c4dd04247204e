"""`KEY VALUE` as typed on a command line, turned into a place and a value in the config."""

from dataclasses import dataclass
from typing import Self, get_origin

from pydantic import TypeAdapter, ValidationError

from channels import jsonc
from channels.editing import Draft
from channels.forms import ChannelForm, DefaultsForm, Form, RelayForm, TopLevelForm

# A key without a prefix belongs to the first of these that has it.
_SECTIONS: dict[str | None, type[Form]] = {
    None: TopLevelForm,
    "defaults": DefaultsForm,
    "relay": RelayForm,
}


@dataclass(frozen=True)
class Assignment:
    section: str | None
    source: str | None
    key: str
    value: object

    @classmethod
    def parse(cls, name: str, text: str) -> Self:
        prefix, _, last = name.strip().lower().rpartition(".")
        if prefix and prefix not in _SECTIONS:
            if key := ChannelForm.spelling_of(last):
                source = prefix.removeprefix("channels.")
                return cls(None, source, key, _value(ChannelForm, key, text))
            raise ValueError(
                f"a source has no such key; it has: {', '.join(ChannelForm.known_keys())}"
            )
        if (
            not prefix
            and (key := ChannelForm.spelling_of(last))
            and key not in DefaultsForm.known_keys()
        ):
            hint = "; for the pages that a search finds, the key is sources" * (key == "source")
            raise ValueError(f"say whose {key} it is, as in SOURCE.{key}{hint}")
        for section, form in _SECTIONS.items():
            if prefix in ("", section) and (key := form.spelling_of(last)):
                return cls(section, None, key, _value(form, key, text))
        names = (
            f"{s}.{key}" if s else key for s, form in _SECTIONS.items() for key in form.known_keys()
        )
        raise ValueError(f"there is no such key; there are: {', '.join(names)} and SOURCE.KEY")

    def apply(self, draft: Draft) -> None:
        if self.source:
            draft.set_on_source(self.source, self.key, self.value)
        else:
            draft.set(self.section, self.key, self.value)


def _value(form: type[Form], key: str, text: str) -> object:
    """What does not fit the key's type stays text, for the form to refuse in its own words."""
    text = text.strip()
    kind = next(field.annotation for field in form.model_fields.values() if field.alias == key)
    if text.lower() == "null":
        return None
    if get_origin(kind) is tuple:
        if not text.startswith(("[", "{")):
            return text.replace(",", " ").split()
        try:
            value = jsonc.parse(text)
        except ValueError as error:
            raise ValueError(f"in the value, {error}") from None
        return value if isinstance(value, list) else [value]
    if kind in (bool, int):
        try:
            return TypeAdapter(kind).validate_python(text)
        except ValidationError:
            return text
    return text
