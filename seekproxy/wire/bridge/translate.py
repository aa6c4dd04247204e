"""The parts of a Responses reply, each in its Chat form."""

from collections.abc import Iterator

from seekproxy.wire.codec import Json
from seekproxy.wire.errors import error_message
from seekproxy.wire.responses.reply import is_web

_SAME_REASON_IN_CHAT = ("content_filter", "insufficient_system_resource", "aborted")


def envelope(response: Json, kind: str) -> Json:
    return {
        "id": response.get("id") or "",
        "object": kind,
        "created": int(response.get("created_at") or 0),
        "model": response.get("model") or "",
    }


def failure(response: Json) -> str | None:
    if response.get("error"):
        return error_message(response)
    status = response.get("status") or "completed"
    return None if status in ("completed", "incomplete") else f"upstream's reply is {status}"


def finish_reason(response: Json, has_calls: bool) -> str:
    if response.get("status") == "incomplete":
        reason = (response.get("incomplete_details") or {}).get("reason")
        return str(reason) if reason in _SAME_REASON_IN_CHAT else "length"
    return "tool_calls" if has_calls else "stop"


def usage(counts: Json | None) -> Json | None:
    if not counts:
        return None
    prompt, completion = counts.get("input_tokens") or 0, counts.get("output_tokens") or 0
    cached = (counts.get("input_tokens_details") or {}).get("cached_tokens") or 0
    reasoning = (counts.get("output_tokens_details") or {}).get("reasoning_tokens") or 0
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": counts.get("total_tokens") or prompt + completion,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
        "prompt_cache_hit_tokens": cached,
        "prompt_cache_miss_tokens": prompt - cached,
        **{key: counts[key] for key in ("server_tool_use", "cost") if key in counts},
    }


def is_call(item: Json) -> bool:
    return item.get("type") == "function_call"


def tool_call(item: Json, number: int) -> Json:
    function = {"name": item["name"], "arguments": item["arguments"]}
    return {"index": number, "id": item["call_id"], "type": "function", "function": function}


def web_call(item: Json, index: int) -> Json:
    """The item itself rides along, to be passed back in the next request."""
    return {**item, "id": f"item_{index}", "item": item}


def words(item: Json) -> str:
    parts = item.get("content") or item.get("summary") or ()
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)


def texts(items: list[Json]) -> Iterator[str]:
    return (words(item) for item in items if item.get("type") == "message")


def steps(items: list[Json]) -> tuple[list[Json], str]:
    """The searches with the thinking before each run of them, and the thinking after the last."""
    found: list[Json] = []
    thinking = ""
    for index, item in enumerate(items):
        if item.get("type") == "reasoning":
            thinking += words(item)
        elif is_web(item):
            if thinking or not found:
                found.append({"index": len(found), "reasoning_content": thinking, "calls": []})
                thinking = ""
            found[-1]["calls"].append(web_call(item, index))
    return found, thinking


def annotations(items: list[Json]) -> Iterator[Json]:
    """Chat has one text, so each part's offsets move by the length of the parts before it."""
    offset = 0
    for item in items:
        for part in item.get("content") or () if item.get("type") == "message" else ():
            for note in part.get("annotations") or ():
                if note.get("type") == "url_citation":
                    citation = {"url": note.get("url"), "title": note.get("title")}
                    for key in ("start_index", "end_index"):
                        citation[key] = offset + (note.get(key) or 0)
                    yield {"type": "url_citation", "url_citation": citation}
            offset += len(part.get("text") or "")
