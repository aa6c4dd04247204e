"""Markers and search items in the `input` of a Responses request."""

import re

from markers import lines
from seekproxy.wire.codec import Json, Lazy, get, mentions, text_of
from seekproxy.wire.responses.items import CALLS, MARKER_ID_PREFIX, OUTPUTS, RELAY_ID_PREFIX

LOST_THINKING = "(not kept)"
"""A call needs reasoning before it, and reasoning without text is refused."""

_MARKER_HINT = lines.hint(strip=True)
# pydantic-ai replays a reasoning item that it does not know as an assistant message.
_THINK_HINT = re.compile(rb"<think>")
_THINK_TAGS = re.compile(r"\s*<think>(.*)</think>\s*", re.DOTALL)
_CALLS_AND_OUTPUTS = CALLS | OUTPUTS
_MODELS_TYPES = CALLS | {"reasoning", "web_search_call"}


def is_from_model(item: Lazy) -> bool:
    return get(item, "type") in _MODELS_TYPES or get(item, "role") == "assistant"


def is_from_relay(item: Lazy) -> bool:
    return str(get(item, "id")).startswith(RELAY_ID_PREFIX)


def reasoning_item(text: object) -> Json:
    """Upstream reads only the plain `content` of a reasoning item."""
    content = [{"type": "reasoning_text", "text": text}]
    return {"type": "reasoning", "summary": [], "content": content}


def repair_markers(items: list[Lazy], *, drop: bool) -> list[Lazy] | None:
    """The items as upstream accepts them, or None if it accepts them as they are."""
    repaired: list[Lazy] = []
    markers: set[int] = set()
    changed = False
    for item in items:
        kind = get(item, "type")
        if kind == "item_reference" and _refers_to_ours(item):
            changed = True
            continue
        if kind not in _CALLS_AND_OUTPUTS and (text := _marker_text(item, kind)) is not None:
            kept = lines.for_the_model(text, strip=drop)
            if not kept.strip():
                changed = True
                continue
            if kept != text or not _is_plain_reasoning(item):
                item, changed = reasoning_item(kept), True
            markers.add(len(repaired))
        repaired.append(item)
    return _before_their_calls(repaired, markers) or (repaired if changed else None)


def repair_searches(items: list[Lazy]) -> list[Lazy] | None:
    searches = {i for i, item in enumerate(items) if get(item, "type") == "web_search_call"}
    listed = [_list_queries(get(items[index], "action")) for index in searches]
    return _before_their_calls(items, searches) or (items if any(listed) else None)


def _before_their_calls(items: list[Lazy], movable: set[int]) -> list[Lazy] | None:
    """Nothing may stand between a call and its output. None if none of these items does."""
    ordered: list[Lazy] = []
    first_unanswered: int | None = None
    moved = False
    for index, item in enumerate(items) if movable else ():
        if index in movable and first_unanswered is not None:
            ordered.insert(first_unanswered, item)
            first_unanswered, moved = first_unanswered + 1, True
            continue
        if (kind := get(item, "type")) in CALLS:
            first_unanswered = len(ordered) if first_unanswered is None else first_unanswered
        elif first_unanswered is not None and (kind in OUTPUTS or get(item, "role") == "user"):
            first_unanswered = None
        ordered.append(item)
    return ordered if moved else None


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
