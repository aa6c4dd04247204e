"""Markers and search items in the `input` of a Responses request."""

import re

from markers import lines
from seekproxy.wire.chat.shapes import text_of
from seekproxy.wire.codec import Json, Lazy, get, mentions
from seekproxy.wire.responses.items import CALLS, MARKER_ID_PREFIX, OUTPUTS, RELAY_ID_PREFIX

LOST_THINKING = "(not kept)"
"""A call needs reasoning before it, and reasoning without text is refused."""

_MARKER_HINT = lines.hint(strip=True)
# pydantic-ai replays a reasoning item that it does not know as an assistant message.
_THINK_HINT = re.compile(rb"<think>")
_THINK_TAGS = re.compile(r"\s*<think>(.*)</think>\s*", re.DOTALL)
_MODELS_TYPES = frozenset(("reasoning", "web_search_call", *CALLS))


def is_models(item: Lazy) -> bool:
    return get(item, "type") in _MODELS_TYPES or get(item, "role") == "assistant"


def is_relays(item: Lazy) -> bool:
    return str(get(item, "id")).startswith(RELAY_ID_PREFIX)


def reasoning_item(text: object) -> Json:
    """Upstream reads only the plain `content` of a reasoning item."""
    content = [{"type": "reasoning_text", "text": text}]
    return {"type": "reasoning", "summary": [], "content": content}


def repair(items: list[Lazy], *, drop_markers: bool) -> list[Lazy] | None:
    """The items as upstream accepts them, or None if it accepts them as they are."""
    repaired: list[Lazy] = []
    changed = False
    first_unanswered: int | None = None
    for item in items:
        kind = get(item, "type")
        belongs_before_calls = False
        if kind in CALLS:
            first_unanswered = len(repaired) if first_unanswered is None else first_unanswered
        elif kind in OUTPUTS or (kind != "reasoning" and get(item, "role") == "user"):
            first_unanswered = None
        elif kind == "web_search_call":
            changed |= _list_queries(get(item, "action"))
            belongs_before_calls = True
        elif kind == "item_reference" and _refers_to_ours(item):
            changed = True
            continue
        elif (text := _marker_text(item, kind)) is not None:
            kept = lines.for_the_model(text, strip=drop_markers)
            if not kept.strip():
                changed = True
                continue
            if kept != text or not _is_plain_reasoning(item):
                item, changed = reasoning_item(kept), True
            belongs_before_calls = True

        if belongs_before_calls and first_unanswered is not None:
            repaired.insert(first_unanswered, item)
            first_unanswered, changed = first_unanswered + 1, True
        else:
            repaired.append(item)
    return repaired if changed else None


def _refers_to_ours(reference: Lazy) -> bool:
    return str(get(reference, "id")).startswith((MARKER_ID_PREFIX, RELAY_ID_PREFIX))


def _marker_text(item: Lazy, kind: str | None) -> str | None:
    if kind == "reasoning":
        for key in ("summary", "content"):
            text = text_of(get(item, key)) if mentions(item, key, _MARKER_HINT) else ""
            if text and lines.only_markers(text):
                return text
    elif get(item, "role") == "assistant" and mentions(item, "content", _THINK_HINT):
        tagged = _THINK_TAGS.fullmatch(text_of(get(item, "content")))
        if tagged and lines.only_markers(tagged[1]):
            return f"{tagged[1].strip()}\n"
    return None


def _is_plain_reasoning(item: Lazy) -> bool:
    extras = get(item, "summary") or get(item, "encrypted_content")
    return get(item, "type") == "reasoning" and not extras


def _list_queries(action: Lazy | None) -> bool:
    """DeepSeek needs the list. The singular stays, since other hosts need that."""
    if not action or get(action, "queries") or not get(action, "query"):
        return False
    action["queries"] = [get(action, "query")]
    return True
