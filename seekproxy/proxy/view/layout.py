"""Text, broken into lines that fit. mitmweb wraps nothing, and gives a flow half of the window.

Only headings start at the left edge, so that no words of a page or a model can pass for one.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from rich.cells import cell_len, chop_cells

from markers.lines import one_line

WIDTH = 72
"""Fits half of a window of 1280 pixels, and a terminal of 80 columns after `flow_detail`."""

Style = Literal["text", "header", "offset", "error"]
"""mitmproxy 11's names for plain, bold, blue and red. Version 12 has no styles for prose."""
Line = tuple[Style, str]

# Chinese and Japanese may break after any character, but not between one and its punctuation.
_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_OPENING = "\u201c\u2018\u300a\u300c\u3010\uff08"
_CLOSING = "\u201d\u2019\u3001\u3002\u300b\u300d\u3011\uff01\uff09\uff0c\uff1a\uff1b\uff1f"
_WORD = re.compile(f" *[{_OPENING}]?(?:[{_UNSPACED}]|[^ {_UNSPACED}]+)[{_CLOSING}]{{0,3}}")
_LIST_MARK = re.compile(r"(?:[-*]|\d{1,3}\.) ")


def heading(title: str) -> Iterator[Line]:
    yield "text", ""
    yield "header", f"── {title} ".ljust(WIDTH, "─")


def section(title: str, lines: Iterable[Line]) -> Iterator[Line]:
    """Nothing, if there are no lines."""
    if lines := list(lines):
        yield from heading(title)
        yield from lines


def spaced(blocks: Iterable[Iterable[Line]]) -> Iterator[Line]:
    for number, block in enumerate(blocks):
        if number:
            yield "text", ""
        yield from block


def paragraph(text: str, lead: str = "  ", style: Style = "text") -> Iterator[Line]:
    """The first line starts with `lead`, and the others line up behind it."""
    indent = " " * len(lead)
    for line in _wrap(one_line(text, len(text)), WIDTH - len(lead)):
        yield style, lead + line
        lead = indent


def prose(text: str, indent: int = 2) -> Iterator[Line]:
    """Keeps the line breaks and the indentation, on which lists and code depend."""
    for line in text.strip("\r\n").rstrip().expandtabs(4).splitlines():
        words = line.lstrip()
        lead = " " * min(indent + len(line) - len(words), WIDTH // 2)
        mark = found[0] if (found := _LIST_MARK.match(words)) else ""
        yield from list(paragraph(words[len(mark) :], lead + mark)) or [("text", lead + mark)]


def excerpt(text: str, most_characters: int, most_lines: int, indent: int = 2) -> Iterator[Line]:
    """The start and the end of a long text. An agent's prompt has its question at the end."""
    characters, lines = most_characters // 2, most_lines // 2
    start = "".join(text[:characters].splitlines(keepends=True)[:lines])
    end = "".join(text[-characters:].splitlines(keepends=True)[-lines:])
    left_out = len(text) - len(start) - len(end)
    if left_out <= WIDTH:
        yield from prose(text, indent)
        return
    yield from prose(start, indent)
    yield omission(left_out, "characters", indent)
    yield from prose(end, indent)


def omission(count: int, what: str, indent: int = 2) -> Line:
    return "offset", f"{' ' * indent}[… {what} left out: {count:,}; the Raw view has all …]"


def _wrap(text: str, width: int) -> Iterator[str]:
    line, used = "", 0
    for word in _WORD.findall(text):
        size = cell_len(word)
        if used + size > width:
            if line:
                yield line
            word = word.lstrip(" ")
            *full, word = chop_cells(word, width) if size > width else [word]
            yield from full
            line, used, size = "", 0, cell_len(word)
        line, used = line + word, used + size
    if line:
        yield line
