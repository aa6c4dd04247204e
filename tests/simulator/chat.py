"""A script as a Chat reply."""

from tests.simulator.script import FAILURE, Call, Say, Think, billed, encode, new_id, runs, tokens


def usage(steps=(), context=100):
    prompt, cached = billed(steps, context)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": 20,
        "total_tokens": prompt + 20,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": 7},
        "prompt_cache_hit_tokens": cached,
        "prompt_cache_miss_tokens": prompt - cached,
    }


def _started(web, index):
    return {
        "index": index,
        "id": web.id,
        "type": "deepseek_web_search",
        "kind": web.kind,
        "action": web.action,
    }


def _completed(web, index):
    result = {"error": {"code": web.error}} if web.error else {"sources": web.sources}
    return {
        "index": index,
        "id": web.id,
        "status": "failed" if web.error else "completed",
        **result,
    }


def _message(steps):
    message = {"role": "assistant", "content": ""}
    thinking = ""
    for step in runs(steps):
        if isinstance(step, Think):
            thinking += step.text
        elif isinstance(step, Say):
            start = len(message["content"])
            message["content"] += step.text
            for title, url in step.cites:
                span = {"start_index": start, "end_index": len(message["content"])}
                message.setdefault("annotations", []).append(
                    {"type": "url_citation", "url_citation": {"url": url, "title": title, **span}}
                )
        elif isinstance(step, Call):
            calls = message.setdefault("tool_calls", [])
            function = {"name": step.name, "arguments": step.arguments}
            calls.append(
                {"index": len(calls), "id": step.id, "type": "function", "function": function}
            )
        else:
            done = message.setdefault("server_tool_calls", [])
            calls = [_started(web, i) | _completed(web, i) for i, web in enumerate(step)]
            done.append({"index": len(done), "reasoning_content": thinking, "calls": calls})
            thinking = ""
    return message | ({"reasoning_content": thinking} if thinking else {})


def _finish_reason(message, ending):
    return "tool_calls" if ending == "stop" and "tool_calls" in message else ending


def _envelope(request, kind):
    return {"id": new_id("chat"), "object": kind, "created": 1798000000, "model": request["model"]}


def whole(request, steps, ending, tool, context=100):
    envelope = _envelope(request, "chat.completion")
    if ending == "error":
        return {**envelope, "choices": [], "error": {"message": FAILURE}}
    message = _message(steps)
    reason = _finish_reason(message, ending)
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reason}
    return {**envelope, "choices": [choice], "usage": usage(steps, context)}


def stream(request, steps, ending, tool, context=100):
    envelope, chunks = _envelope(request, "chat.completion.chunk"), []

    def send(delta, counts=None, **more):
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": None, **more}
        chunks.append({**envelope, "choices": [choice], "usage": counts})

    send({"role": "assistant", "content": ""})
    calls = 0
    for number, step in enumerate(runs(steps)):
        if isinstance(step, Think):
            for token in tokens(step.text):
                send({"content": None, "reasoning_content": token})
        elif isinstance(step, Say):
            for token in tokens(step.text):
                send({"content": token})
        elif isinstance(step, Call):
            opening = {"id": step.id, "type": "function"}
            function = {"name": step.name, "arguments": ""}
            send({"tool_calls": [{"index": calls, **opening, "function": function}]})
            for token in tokens(step.arguments):
                send({"tool_calls": [{"index": calls, "function": {"arguments": token}}]})
            calls += 1
        else:
            send({}, server_tool_event={"type": "step_reasoning_done", "step": number})
            for kind, describe in (("call_started", _started), ("call_completed", _completed)):
                for index, web in enumerate(step):
                    event = {"type": kind, "step": number, "call": describe(web, index)}
                    send({}, server_tool_event=event)
    if ending == "error":
        chunks.append({**envelope, "choices": [], "error": {"message": FAILURE}})
    else:
        message = _message(steps)
        last = {key: message[key] for key in ("annotations", "server_tool_calls") if key in message}
        send(
            {"content": "", **last},
            usage(steps, context),
            finish_reason=_finish_reason(message, ending),
        )
    frames = [b"data: %b\n\n" % encode(chunk) for chunk in chunks]
    return frames if ending == "error" else [*frames, b"data: [DONE]\n\n"]
