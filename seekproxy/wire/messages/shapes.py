"""The vocabulary of Messages, and the events that make up one block."""

from collections.abc import Collection, Iterator

from seekproxy.wire.codec import Json, Lazy, dumps, get

RELAY_ID_PREFIX = "srvtoolu_seekproxy_"
WEB_RESULTS = ("web_search_tool_result", "web_fetch_tool_result")

_WEB_TOOLS = ("deepseek_web_search", "deepseek_read_url", "web_search", "web_fetch")


def is_web(block: Lazy, other_names: Collection[str] = ()) -> bool:
    if (kind := get(block, "type")) != "server_tool_use":
        return kind in WEB_RESULTS
    return get(block, "name") in _WEB_TOOLS or get(block, "name") in other_names


def result_error(result: Json) -> str | None:
    content = result.get("content")
    entries = content if isinstance(content, list) else [content or {}]
    errors = (entry for entry in entries if str(entry.get("type")).endswith("_error"))
    return next((str(error.get("error_code") or "unavailable") for error in errors), None)


def start(index: object, block: Json) -> Json:
    return {"type": "content_block_start", "index": index, "content_block": block}


def delta(index: object, kind: str, **members: object) -> Json:
    change = {"type": f"{kind}_delta", **members}
    return {"type": "content_block_delta", "index": index, "delta": change}


def stop(index: object) -> Json:
    return {"type": "content_block_stop", "index": index}


def block_events(index: object, block: Json) -> Iterator[Json]:
    match block.get("type"):
        case "text":
            citations = block.get("citations") or ()
            yield start(index, {**block, "text": "", **({"citations": []} if citations else {})})
            yield delta(index, "text", text=block["text"])
            yield from (delta(index, "citations", citation=citation) for citation in citations)
        case "thinking":
            yield start(index, {**block, "thinking": "", "signature": ""})
            yield delta(index, "thinking", thinking=block["thinking"])
            yield delta(index, "signature", signature=block.get("signature") or "")
        case "tool_use" | "server_tool_use":
            yield start(index, {**block, "input": {}})
            yield delta(index, "input_json", partial_json=dumps(block["input"]).decode())
        case _:
            yield start(index, block)
    yield stop(index)
