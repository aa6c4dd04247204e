"""JSON with comments and trailing commas: reading it, and changing one place in its text.

The json5 library reads every value and says where it ends. This module only steps over what
stands between values, so that an edit can leave every other character as it was.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import json5

from channels.spelling import folded

Place = Sequence[str | int]
"""The keys, in any spelling, and the list indices that lead to a value."""

_COMMENT = r"//[^\r\n\u2028\u2029]*|/\*.*?\*/"
_GAP = re.compile(rf"(?:[\s\ufeff]|{_COMMENT})*", re.DOTALL)
_REST_OF_LINE = re.compile(rf"(?:[ \t]*(?:{_COMMENT}))*", re.DOTALL)
_BARE_KEY = re.compile(r"[^\s:/]+")
_BLANKS = re.compile(r"[ \t]*")
_LINE_END = re.compile(r"[ \t]*\r?\n")
_NO_KEY = re.compile(r"""(\{\s*[^\s\w$"'}/]|,\s*[,:;])\Z""")
_STRAYS = {
    "#": "a comment starts with //",
    "`": "a Markdown fence is no part of JSON",
    **dict.fromkeys("\u2018\u2019\u201c\u201d", 'JSON needs straight double quotes (")'),
    **dict.fromkeys("\uff0c\uff1a", "JSON needs an ASCII comma or colon, not a full-width one"),
}


def parse(text: str) -> Any:
    """Raises ValueError with the place and the cause. It quotes nothing, since keys get pasted."""
    if not text.strip():
        raise ValueError("the file is empty")
    value, error, position = json5.parse(text)
    if error:
        # Where it expects a key, the library stops one character past the wrong one.
        if text[position - 1 : position] in _STRAYS or _NO_KEY.search(text, 0, position):
            position -= 1
        line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
        raise ValueError(f"line {line}, column {column}: {_cause(text, position)}")
    return value


def _cause(text: str, position: int) -> str:
    before, after = text[:position].rstrip(), text[position:]
    if not after:
        return "it ends too soon: a closing bracket or quote may be missing"
    if cause := _STRAYS.get(after[0]):
        return cause
    if after[0] in '"{[' and not before.endswith(tuple(",:[{")):
        return "a comma or a colon may be missing before this"
    return "this is not JSON: check the quotes, commas and brackets here"


@dataclass(frozen=True)
class _Item:
    """A member of an object, or an element of a list."""

    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None


@dataclass(frozen=True)
class _Container:
    opening: int
    items: list[_Item]
    closing: int

    def index(self, key: str | int) -> int | None:
        """Of a key that stands twice, the last one counts."""
        wanted = folded(key) if isinstance(key, str) else key
        return {item.key: index for index, item in enumerate(self.items)}.get(wanted)


def put(text: str, place: Place, value: object) -> str:
    """Set a value. Objects on the way to it are made where they are absent or null."""
    container, key, rest = _open(text, ()), place[0], place[1:]
    while (index := container.index(key)) is not None:
        item = container.items[index]
        if not rest or text[item.value_start] not in "{[":
            return text[: item.value_start] + _dumps(_nested(rest, value)) + text[item.end :]
        container, key, rest = _read(text, item.value_start), rest[0], rest[1:]
    member = f"{_dumps(key)}: {_dumps(_nested(rest, value))}"
    return _insert(text, container, len(container.items), member)


def insert(text: str, place: Place, index: int, value: object) -> str:
    """Add an element to the list at `place`."""
    return _insert(text, _open(text, place), index, _dumps(value))


def remove(text: str, place: Place) -> str:
    """Take out a member or an element, if it is there. The comments around it stay."""
    container = _open(text, place[:-1])
    index = container.index(place[-1])
    if index is None:
        return text
    item, previous = container.items[index], container.items[index - 1]
    if item.comma is not None:
        return _cut(text[: item.comma] + text[item.comma + 1 :], item.start, item.end)
    text = _cut(text, item.start, item.end)
    if index and previous.comma is not None:
        # A file that was strict JSON must stay so, for the other programs that read it.
        return text[: previous.comma] + text[previous.comma + 1 :]
    return text


def _nested(keys: Place, value: object) -> object:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _open(text: str, place: Place) -> _Container:
    container = _read(text, _past(_GAP, text, 0))
    for key in place:
        index = container.index(key)
        if index is None:
            raise KeyError(key)
        container = _read(text, container.items[index].value_start)
    return container


def _read(text: str, opening: int) -> _Container:
    items: list[_Item] = []
    position = _past(_GAP, text, opening + 1)
    while text[position] not in "]}":
        start = position
        key: str | int = len(items)
        if text[opening] == "{":
            key, position = _read_key(text, position)
        _, _, end = json5.parse(text, start=position, consume_trailing=False)
        after = _past(_GAP, text, end)
        comma = after if text[after] == "," else None
        items.append(_Item(key, start, position, end, comma))
        position = after if comma is None else _past(_GAP, text, comma + 1)
    return _Container(opening, items, position)


def _read_key(text: str, start: int) -> tuple[str, int]:
    """The key, and where its value starts."""
    if text[start] in "\"'":
        key, _, end = json5.parse(text, start=start, consume_trailing=False)
    else:
        end = _past(_BARE_KEY, text, start)
        key = text[start:end]
    colon = _past(_GAP, text, end)
    return folded(str(key)), _past(_GAP, text, colon + 1)


def _indent(text: str, position: int) -> tuple[str, bool]:
    """That of the line, and whether only it stands before the position."""
    line_start = text.rfind("\n", 0, position) + 1
    end = _past(_BLANKS, text, line_start)
    return text[line_start:end], end == position


def _insert(text: str, container: _Container, index: int, new: str) -> str:
    """The new item gets a line of its own if its neighbour has one."""
    items, newline = container.items, "\r\n" if "\r\n" in text else "\n"
    if not items:
        outer, _ = _indent(text, container.opening)
        inside = text[container.opening + 1 : container.closing].rstrip()
        lines = f"{inside}{newline}{outer}  {new}{newline}{outer}"
        return text[: container.opening + 1] + lines + text[container.closing :]
    is_last = index == len(items)
    neighbour = items[-1] if is_last else items[index]
    indent, has_own_line = _indent(text, neighbour.start)
    if not has_own_line:
        at, new = (neighbour.end, f", {new}") if is_last else (neighbour.start, f"{new}, ")
        return text[:at] + new + text[at:]
    line = f"{newline}{indent}{new}"
    if is_last and neighbour.comma is None:
        at = _past(_REST_OF_LINE, text, neighbour.end)
        return f"{text[: neighbour.end]},{text[neighbour.end : at]}{line}{text[at:]}"
    # A comment stays beside the item before, or above the item after.
    separator = items[index - 1].comma if index else None
    at = _past(_REST_OF_LINE, text, (separator or container.opening) + 1)
    return f"{text[:at]}{line},{text[at:]}"


def _cut(text: str, start: int, end: int) -> str:
    indent, starts_line = _indent(text, start)
    if starts_line and (line_end := _LINE_END.match(text, end)):
        return text[: start - len(indent)] + text[line_end.end() :]
    if not starts_line and text[:start].endswith(", "):
        return text[: start - 1] + text[end:]
    return text[:start] + text[_past(_BLANKS, text, end) :]
