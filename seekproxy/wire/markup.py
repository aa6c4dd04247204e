"""Function calls that a gateway left in the text, in the markup in which DeepSeek writes them."""

import re
from collections.abc import Collection

from seekproxy.wire.codec import dumps

_BAR = "\N{FULLWIDTH VERTICAL LINE}"
_OPENINGS = tuple(f"<{bar}DSML" for bar in (_BAR, _BAR * 2, "|", "||"))
_MARK = rf"[{_BAR}|]{{1,2}}DSML[{_BAR}|]{{1,2}}\s*"
_TAG = re.compile(rf"<(/?){_MARK}(\w+)(?:\s+name=\"([^\"<>]*)\")?[^<>]*>")
_OPENING = re.compile("|".join(map(re.escape, _OPENINGS)))
_LONGEST_OPENING = max(map(len, _OPENINGS))


class MarkupFilter:
    """Lets a text through piece by piece, and holds back all from the first tag on."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._held: list[str] = []
        self._in_markup = False

    @property
    def holds(self) -> bool:
        return bool(self._held)

    def feed(self, piece: str) -> str:
        if not self._held and "<" not in piece:
            return piece
        self._held.append(piece)
        if self._in_markup:
            return ""
        text = "".join(self._held)
        if opening := _OPENING.search(text):
            self._in_markup, start = True, opening.start()
        else:
            start = text.rfind("<", -_LONGEST_OPENING)
            if start < 0 or not any(known.startswith(text[start:]) for known in _OPENINGS):
                start = len(text)
        self._held = [text[start:]] if start < len(text) else []
        return text[:start]

    def close(self) -> tuple[str, list[tuple[str, str]]]:
        """What is left of the text, and the name and arguments of each call that stood in it."""
        held, self._held, self._in_markup = "".join(self._held), [], False
        return split_calls(held, self._names)


def split_calls(text: str, names: Collection[str]) -> tuple[str, list[tuple[str, str]]]:
    """Markup that calls any other function is left as it is: that is between model and client."""
    tags = list(_TAG.finditer(text))
    calls: list[tuple[str, dict[str, str]]] = []
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        closing, kind, name = tag.groups()
        if kind == "invoke" and not closing:
            calls.append((name, {}))
        elif kind == "parameter" and not closing and calls and name:
            calls[-1][1][name] = text[tag.end() : following.start() if following else None]
    if not calls or any(name not in names for name, _ in calls):
        return text, []
    after = text[tags[-1].end() :] if tags[-1][1] else ""
    return text[: tags[0].start()] + after.strip(), [(n, dumps(a).decode()) for n, a in calls]
