"""The lines that we add to a thinking chain, and their recognition when they come back.

Saved conversations hold these lines, so `_OURS` must go on matching every form ever written.
"""

import re
from dataclasses import dataclass

from markers.record import Kind

MAX_DETAIL = 400

# Control characters, line separators, direction overrides and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def one_line(text: str, limit: int = MAX_DETAIL) -> str:
    """Words from a model, a page or a server, made fit for a terminal or a log."""
    line = _UNPRINTABLE.sub(" ", text).strip()
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


@dataclass(frozen=True)
class Action:
    """One thing that the model did on the web."""

    kind: Kind
    terms: tuple[str, ...] = ()

    @property
    def _detail(self) -> str:
        return one_line(" | ".join(self.terms))

    def line(self) -> str:
        return f"[{self.kind}: {self._detail}]\n" if self._detail else f"[{self.kind}]\n"

    def failure_line(self, code: str) -> str:
        what = f"{self.kind} {self._detail}".rstrip()
        return f"[failed: {what} ({one_line(code, 60)})]\n"


def without_details(line: str) -> str:
    """Only the kind of an action, or that it failed."""
    return re.sub(r": .*", "]", line)


def notice_line(reason: str) -> str:
    return f"[search unavailable: {one_line(reason)}]\n"


def _whole_lines(inside: str) -> re.Pattern[str]:
    # Opening with the bracket rather than with `^` lets the engine skip ahead ten times faster.
    return re.compile(rf"\[(?<![^\n]\[)(?:{inside})\](?:\r?\n|\Z)")


# The model never gets these back. A title is a web page's words, which must not pass for the
# model's own thoughts, and a notice would tell it that it cannot search when it can again.
# A line that goes on after its URL's bracket is the model's own prose.
_READER_ONLY = r"source: (?:.{1,200} \| )?(?i:https?)://(?:(?!\] ).)*|search unavailable: .*"
_ACTIONS = "(?:search|open_page|find_in_page|image_search|failed)(?:: .*)?"
_FOR_THE_READER = _whole_lines(_READER_ONLY)
_OURS = _whole_lines(f"{_READER_ONLY}|{_ACTIONS}")

_HINT_OF_READER_ONLY = re.compile(rb"\[s(?:ource|earch unavailable): ")
_HINT_OF_OURS = re.compile(rb"\[(?:source|search|open_page|find_in_page|image_search|failed)")


def for_the_model(thinking: str, *, strip: bool) -> str:
    """Replayed thinking as it goes upstream."""
    return (_OURS if strip else _FOR_THE_READER).sub("", thinking)


def hint(*, strip: bool) -> re.Pattern[bytes]:
    """Matches in any undecoded text that `for_the_model` would change."""
    return _HINT_OF_OURS if strip else _HINT_OF_READER_ONLY


def only_markers(text: str) -> bool:
    text = text.strip()
    return text.startswith("[") and not _OURS.sub("", text).strip()
