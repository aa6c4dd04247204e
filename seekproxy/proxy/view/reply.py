"""A reply: its words from the body, and all that it did on the web from the record.

The answer comes first, since mitmproxy cuts a long view short, and results and thinking are long.
"""

from collections.abc import Iterator

from mitmproxy import http

from markers.lines import for_the_model, one_line
from markers.record import Kind, Page, Record, Tokens, WebCall
from seekproxy.proxy.inspection import MAX_KEPT, WAS_CUT
from seekproxy.proxy.view.layout import Line, excerpt, paragraph, section, spaced
from seekproxy.proxy.view.overview import fact, overview, unread
from seekproxy.proxy.view.parts import Part, arguments_of, parts_of_reply
from seekproxy.wire.formats import FORMATS

# The view is made on the loop that carries all streams, so its work must have an end.
_MOST_CHARACTERS, _MOST_LINES = 400_000, 20_000
_LONGEST_SNIPPET = 200

_VERBS: dict[Kind, str] = {
    "search": "Searched",
    "image_search": "Searched images",
    "open_page": "Opened",
    "find_in_page": "Looked in a page",
}


def lines(record: Record, body: bytes, flow: http.HTTPFlow) -> Iterator[Line]:
    parts = parts_of_reply(body, FORMATS[record.format].fold())
    yield from overview(record)
    yield from _costs(record)
    for note in (*record.notes, *_why_incomplete(record, flow)):
        yield from fact("Note", note)
    yield from section("Answer", _text(_answer(parts)))
    yield from section("Tool calls", spaced(_tool_call(p) for p in parts if p.kind == "call"))
    yield from section("Cited", _pages(record.cited, 2))
    yield from section("On the web", spaced(map(_web_call, record.calls)))
    if record.used and parts and not record.calls:
        yield from section(
            "On the web", paragraph("Search was offered, and the model did not use it.")
        )
    yield from section("Thinking", _text(_thinking(parts, record)))
    if not parts:
        yield from unread(body)


def _costs(record: Record) -> Iterator[Line]:
    billed, shown = record.billed, record.shown
    if billed and shown and billed != shown:
        yield from fact("Tokens", f"{_tokens(billed)} as billed")
        yield from fact("", f"{_tokens(shown)} as shown to the client")
    elif billed:
        yield from fact("Tokens", f"{_tokens(billed)} as billed and shown")
    if record.paid_calls:
        yield from fact("Fees", f"calls with a fee of their own: {record.paid_calls}")


def _tokens(tokens: Tokens) -> str:
    return f"{tokens.input:,} in ({tokens.cached:,} cached) + {tokens.output:,} out"


def _why_incomplete(record: Record, flow: http.HTTPFlow) -> Iterator[str]:
    if flow.error and not record.error:
        yield f"The reply ends early: {flow.error.msg}"
    if flow.metadata.get(WAS_CUT):
        yield f"Only the first {MAX_KEPT // 2**20} MB of the reply were kept for this view."


def _answer(parts: list[Part]) -> str:
    """Citations cut a sentence into several texts, whereas a search or a thought ends one."""
    pieces = [""]
    for part in parts:
        if part.kind == "text":
            pieces[-1] += part.text
        else:
            pieces.append("")
    return _paragraphs(pieces)


def _thinking(parts: list[Part], record: Record) -> str:
    """Without our markers. Where nothing was searched, such lines are the model's own."""
    thoughts = (part.text for part in parts if part.kind == "thinking")
    return _paragraphs([for_the_model(text, strip=bool(record.calls)) for text in thoughts])


def _paragraphs(texts: list[str]) -> str:
    return "\n\n".join(text.strip("\n") for text in texts if text.strip())


def _text(text: str, indent: int = 2) -> Iterator[Line]:
    return excerpt(text, _MOST_CHARACTERS, _MOST_LINES, indent)


def _tool_call(call: Part) -> Iterator[Line]:
    yield from paragraph(call.name, style="header")
    yield from _text(arguments_of(call), 4)


def _web_call(call: WebCall) -> Iterator[Line]:
    took = "not finished" if call.seconds is None else f"{call.seconds:.1f} s"
    facts = f"{took} with {call.engine}" if call.engine else took
    lead = f"  {_VERBS[call.kind]}: "
    yield from paragraph(f"{' | '.join(call.terms)} ({facts})", lead, "header")
    if call.failure:
        yield from paragraph(call.failure, "    Failed: ", "error")
    yield from _pages(call.results, 4)


def _pages(pages: list[Page], indent: int) -> Iterator[Line]:
    digits = len(str(len(pages)))
    for number, page in enumerate(pages, 1):
        lead = f"{number:>{indent + digits}}. "
        blank = " " * len(lead)
        yield from paragraph(page.title, lead)
        yield from paragraph(page.url, blank if page.title else lead, "offset")
        yield from paragraph(one_line(page.snippet, _LONGEST_SNIPPET), blank)
