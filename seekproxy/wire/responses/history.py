"""Markers and search items in the `input` of a Responses request."""

import re

from markers import lines
from seekproxy.wire.codec import Json, get, mentions
from seekproxy.wire.request import Recall, put_back, recall_reply

MARKER_ID_PREFIX = "rs_seekproxy_"
CALLS = ("function_call", "custom_tool_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")

_MARKER_HINT = lines.hint(strip=True)
# pydantic-ai replays a reasoning item that it does not know as an assistant message.
_THINK_HINT = re.compile(rb"<think>")
_THINK_TAGS = re.compile(r"\s*<think>(.*)</think>\s*", re.DOTALL)


def is_models(item: Json) -> bool:
    return item.get("type") in ("reasoning", "web_search_call", *CALLS) or (
        item.get("role") == "assistant"
    )


def reasoning_item(text: str) -> Json:
    """Upstream reads only the plain `content` of a reasoning item."""
    content = [{"type": "reasoning_text", "text": text}]
    return {"type": "reasoning", "summary": [], "content": content}


def repair(items: list[Json], *, strip: bool) -> list[Json] | None:
    """The items as upstream accepts them, or None if it accepts them as they are."""
    repaired: list[Json] = []
    changed = False
    first_unanswered: int | None = None
    for item in items:
        kind = item.get("type")
        belongs_before_calls = False
        if kind in CALLS:
            first_unanswered = len(repaired) if first_unanswered is None else first_unanswered
        elif kind in OUTPUTS or item.get("role") == "user":
            first_unanswered = None
        elif kind == "web_search_call":
            changed |= _list_queries(get(item, "action"))
            belongs_before_calls = True
        elif kind == "item_reference" and str(get(item, "id")).startswith(MARKER_ID_PREFIX):
            changed = True
            continue
        elif (text := _marker_text(item)) is not None:
            kept = lines.for_the_model(text, strip=strip)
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


def restore(items: list[Json], recall: Recall) -> None:
    # Backwards, so that an insertion moves nothing that is still to be looked at.
    start = len(items)
    for last in reversed([i for i, item in enumerate(items) if item.get("type") in CALLS]):
        if last >= start:
            continue
        start, end = last, last + 1
        while start and is_models(items[start - 1]):
            start -= 1
        while end < len(items) and is_models(items[end]):
            end += 1
        turn = items[start:end]
        call_ids = [get(item, "call_id") for item in turn if "call_id" in item]
        phases = recall_reply(recall, call_ids, items, start)
        if phases and not any(item.get("type") == "web_search_call" for item in turn):
            items[start:end] = put_back(turn, phases, _is_marker, _is_thinking)


def _is_thinking(item: Json) -> bool:
    return item.get("type") == "reasoning"


def _is_marker(item: Json) -> bool:
    return _marker_text(item) is not None


def _marker_text(item: Json) -> str | None:
    if item.get("type") == "reasoning":
        for key in ("summary", "content"):
            if mentions(item, key, _MARKER_HINT) and lines.only_markers(text := _text(item, key)):
                return text
    elif item.get("role") == "assistant" and mentions(item, "content", _THINK_HINT):
        tagged = _THINK_TAGS.fullmatch(_text(item, "content"))
        if tagged and lines.only_markers(tagged[1]):
            return f"{tagged[1].strip()}\n"
    return None


def _text(item: Json, key: str) -> str:
    parts = get(item, key)
    return parts if isinstance(parts, str) else "".join(get(part, "text") or "" for part in parts)


def _is_plain_reasoning(item: Json) -> bool:
    extras = get(item, "summary") or get(item, "encrypted_content")
    return item.get("type") == "reasoning" and not extras


def _list_queries(action: Json | None) -> bool:
    """DeepSeek refuses the singular `query`, in which other vendors and some clients keep it."""
    if not action or get(action, "queries") or not get(action, "query"):
        return False
    action["queries"] = [action.pop("query")]
    return True
