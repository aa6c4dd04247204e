"""A script as a Messages reply."""

import json

from tests.simulator.script import (
    FAILURE,
    Call,
    Say,
    Think,
    billed,
    named_frames,
    new_id,
    runs,
    tokens,
)

_ERROR = {"type": "error", "error": {"type": "api_error", "message": FAILURE}}


def _usage(steps, context):
    prompt, cached = billed(steps, context)
    return {
        "input_tokens": prompt - cached,
        "cache_read_input_tokens": cached,
        "output_tokens": 20,
        "output_tokens_details": {"thinking_tokens": 7},
    }


def _use(web, tool):
    action = dict(web.action)
    block = {"type": "server_tool_use", "id": web.id, "name": "deepseek_web_search"}
    if tool == "deepseek_web_search":
        return block | {"input": {"action": action.pop("type"), **action}, "kind": web.kind}
    if "queries" in action:
        return block | {"name": "web_search", "input": {"query": " | ".join(action["queries"])}}
    return block | {"name": "web_fetch", "input": action}


def _result(web):
    if "queries" in web.action:
        kind = "web_search_tool_result"
        found = {"type": "web_search_result", "encrypted_content": "opaque"}
        failed = {"type": f"{kind}_error", "error_code": web.error}
        content = [failed] if web.error else [source | found for source in web.sources]
    else:
        kind = "web_fetch_tool_result"
        content = {"type": "web_fetch_result", "url": web.action["url"]}
        if web.error:
            content = {"type": f"{kind}_error", "error_code": web.error}
    return {"type": kind, "tool_use_id": web.id, "content": content}


def _blocks(steps, tool):
    for step in runs(steps):
        if isinstance(step, Think):
            yield {"type": "thinking", "thinking": step.text, "signature": "upstream"}
        elif isinstance(step, Say):
            common = {"type": "web_search_result_location", "encrypted_index": "", "cited_text": ""}
            citations = [{**common, "url": url, "title": title} for title, url in step.cites]
            yield {"type": "text", "text": step.text} | (
                {"citations": citations} if citations else {}
            )
        elif isinstance(step, Call):
            yield {"type": "tool_use", "id": step.id, "name": step.name, "input": step.input}
        else:
            yield from (_use(web, tool) for web in step)
            yield from map(_result, step)


def whole(request, steps, ending, tool, context=100):
    if ending == "error":
        return _ERROR
    calls = any(isinstance(step, Call) for step in steps)
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": list(_blocks(steps, tool)),
        "stop_reason": "max_tokens" if ending == "length" else "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": _usage(steps, context),
    }


def _opening_and_deltas(block):
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": t} for t in tokens(block["thinking"])]
        signature = {"type": "signature_delta", "signature": block["signature"]}
        return block | {"thinking": "", "signature": ""}, [*deltas, signature]
    if block["type"] == "text":
        deltas = [{"type": "text_delta", "text": token} for token in tokens(block["text"])]
        deltas += [{"type": "citations_delta", "citation": c} for c in block.get("citations", ())]
        return {"type": "text", "text": ""}, deltas
    if "input" in block and "kind" not in block:
        pieces = tokens(json.dumps(block["input"]))
        return block | {"input": {}}, [
            {"type": "input_json_delta", "partial_json": p} for p in pieces
        ]
    return block, []


def stream(request, steps, ending, tool, context=100):
    message = whole(request, steps, "stop" if ending == "error" else ending, tool, context)
    first_step = _usage((), context) | {"output_tokens": 0}
    start = message | {"content": [], "stop_reason": None, "usage": first_step}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(message["content"]):
        opening, deltas = _opening_and_deltas(block)
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += [{"type": "ping"}] * (index == 0)
        events += ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        events.append({"type": "content_block_stop", "index": index})
    if ending == "error":
        return named_frames([*events, _ERROR])
    delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events += [
        {"type": "message_delta", "delta": delta, "usage": message["usage"]},
        {"type": "message_stop"},
    ]
    return named_frames(events)
