"""A script as a Responses reply."""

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


def _usage(steps, context):
    prompt, cached = billed(steps, context)
    return {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": 20,
        "output_tokens_details": {"reasoning_tokens": 7},
        "total_tokens": prompt + 20,
    }


def _item(step, tool):
    done = {"id": new_id("item"), "status": "completed"}
    if isinstance(step, Think):
        content = [{"type": "reasoning_text", "text": step.text}]
        return {"type": "reasoning", **done, "content": content, "summary": []}
    if isinstance(step, Say):
        span = {"start_index": 0, "end_index": len(step.text)}
        notes = [{"type": "url_citation", "url": u, "title": t, **span} for t, u in step.cites]
        part = {"type": "output_text", "annotations": notes, "logprobs": [], "text": step.text}
        return {
            "type": "message",
            **done,
            "content": [part],
            "role": "assistant",
            "phase": step.phase,
        }
    if isinstance(step, Call):
        call = {"arguments": step.arguments, "call_id": step.id, "name": step.name}
        return {"type": "function_call", **done, **call}
    item = {"type": "web_search_call", **done, "id": step.id, "action": dict(step.action)}
    if tool == "deepseek_web_search":
        item["kind"] = step.kind
    elif "queries" in step.action:
        item["action"]["queries"] = [*step.action["queries"], f"ws_call_id={step.id}"]
    else:
        item["action"]["url"] += f"#ws_call_id={step.id}"
    if step.error:
        return item | {"status": "failed", "error": {"code": step.error}}
    item["action"]["sources"] = step.sources
    return item


def whole(request, steps, ending, tool, context=100):
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": 1798000000,
        "status": {"stop": "completed", "length": "incomplete", "error": "failed"}[ending],
        "error": {"code": "server_error", "message": FAILURE} if ending == "error" else None,
        "incomplete_details": {"reason": "max_output_tokens"} if ending == "length" else None,
        "model": request["model"],
        "output": [_item(step, tool) for step in steps],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [t for t in request.get("tools") or () if t["type"] == "function"],
        "usage": _usage(steps, context),
    }


def stream(request, steps, ending, tool, context=100):
    response, events = whole(request, steps, ending, tool, context), []

    def send(kind, **members):
        events.append({"type": f"response.{kind}", **members, "sequence_number": len(events)})

    opening = {"status": "in_progress", "error": None, "output": [], "usage": None}
    send("created", response=response | opening)
    send("in_progress", response=response | opening)
    items = enumerate(response["output"])
    for step in runs(steps):
        if isinstance(step, list):
            _send_web_calls(send, [(web, *next(items)) for web in step], tool)
        else:
            _send_item(send, *next(items))
    send(response["status"], response=response)
    return named_frames(events)


def _send_web_calls(send, calls, tool):
    for web, index, item in calls:
        added = {"type": "web_search_call", "id": item["id"], "status": "in_progress"}
        if tool == "deepseek_web_search":
            added |= {"kind": web.kind, "action": web.action}
        send("output_item.added", item=added, output_index=index)
        for state in ("in_progress", "searching"):
            send(f"web_search_call.{state}", item_id=item["id"], output_index=index)
    for _, index, item in calls:
        send("web_search_call.completed", item_id=item["id"], output_index=index)
        send("output_item.done", item=item, output_index=index)


def _send_item(send, index, item):
    place = {"item_id": item["id"], "output_index": index}
    empty = {"arguments": ""} if "arguments" in item else {"content": []}
    send("output_item.added", item=item | empty | {"status": "in_progress"}, output_index=index)
    if "arguments" in item:
        for token in tokens(item["arguments"]):
            send("function_call_arguments.delta", delta=token, **place)
        send(
            "function_call_arguments.done", arguments=item["arguments"], name=item["name"], **place
        )
    else:
        (part,), place = item["content"], place | {"content_index": 0}
        blank = {key: type(value)() for key, value in part.items()} | {"type": part["type"]}
        extra = {"logprobs": []} if part["type"] == "output_text" else {}
        send("content_part.added", part=blank, **place)
        for token in tokens(part["text"]):
            send(f"{part['type']}.delta", delta=token, **place, **extra)
        for number, note in enumerate(part.get("annotations", ())):
            send("output_text.annotation.added", annotation=note, annotation_index=number, **place)
        send(f"{part['type']}.done", text=part["text"], **place, **extra)
        send("content_part.done", part=part, **place)
    send("output_item.done", item=item, output_index=index)
