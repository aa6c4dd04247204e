"""A request: how search was offered and what that changed, then the end of the conversation."""

from collections.abc import Iterable, Iterator

from markers.record import Attempt, Fate, Record
from seekproxy.proxy import report
from seekproxy.proxy.view.layout import Line, excerpt, omission, paragraph, section, spaced
from seekproxy.proxy.view.overview import fact, overview, unread
from seekproxy.proxy.view.parts import Part, arguments_of, parts_of
from seekproxy.wire.codec import MALFORMED, Json, loads
from seekproxy.wire.formats import FORMATS

_LAST_PARTS = 12
_MOST_CHARACTERS, _MOST_LINES = 1200, 16

_FATES: dict[Fate, str] = {
    "used": "used",
    "unfit": "does not fit this request",
    "unavailable": "unavailable",
    "paused": "paused",
    "refused": "refused",
}


def lines(record: Record, body: bytes) -> Iterator[Line]:
    yield from overview(record)
    try:
        tools, conversation = _read(record, body)
    except MALFORMED:
        tools, conversation = "", list(unread(body))
    yield from fact("Tools", tools)
    ways = (_attempt(number, attempt) for number, attempt in enumerate(record.attempts, 1))
    yield from section("Ways of searching", (line for way in ways for line in way))
    changes = record.changes or ["Nothing."]
    yield from section("Changed", (line for each in changes for line in paragraph(each, "  - ")))
    yield from conversation


def _attempt(number: int, attempt: Attempt) -> Iterator[Line]:
    facts = (
        _FATES[attempt.outcome],
        attempt.status and f"status {attempt.status}",
        attempt.trust != "reliable" and attempt.trust,
        attempt.has_fee and "has a fee",
    )
    title = f"{report.way_of(attempt)}: {', '.join(fact for fact in facts if fact)}"
    yield from paragraph(title, f"  {number}. ", "header" if attempt.outcome == "used" else "text")
    yield from paragraph(attempt.reason, " " * 5)


def _read(record: Record, body: bytes) -> tuple[str, list[Line]]:
    """The names of the tools, and the last turns."""
    form = (record.used and record.used.bridged_to) or record.format
    sent = loads(body)
    history = sent[FORMATS[form.lower()].request.history_key]
    if isinstance(history, str):
        history = [{"role": "user", "content": history}]
    system = {"role": "system", "content": [sent.get("instructions"), sent.get("system")]}
    said = [(entry.get("role"), part) for entry in (system, *history) for part in parts_of(entry)]
    turns = section("Conversation", spaced(_last_turns(said)))
    return ", ".join(map(_name_of, sent.get("tools") or ())), list(turns)


def _last_turns(said: list[tuple[object, Part]]) -> Iterator[Iterable[Line]]:
    """With the user's last words, which in an agent's work can lie far back."""
    asked = [n for n, (role, part) in enumerate(said) if role == "user" and part.kind == "text"]
    following = 0
    for number in sorted({*asked[-1:], *range(len(said))[-_LAST_PARTS:]}):
        if number > following:
            yield [omission(number - following, "turns and calls")]
        yield _part(*said[number])
        following = number + 1


def _name_of(tool: Json) -> str:
    return str((tool.get("function") or tool).get("name") or tool.get("type"))


def _part(role: object, part: Part) -> Iterator[Line]:
    speaker = str(role or "assistant")
    titles = {
        "text": speaker,
        "thinking": f"{speaker} thinks",
        "call": f"{speaker} calls {part.name}",
        "result": "tool result",
        "other": f"{speaker} ({part.text})",
    }
    yield from paragraph(titles[part.kind], "  ▸ ", "header")
    if part.kind != "other":
        text = arguments_of(part) if part.kind == "call" else part.text
        yield from excerpt(text, _MOST_CHARACTERS, _MOST_LINES, 4)
