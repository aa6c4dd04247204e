"""Which tool searches where, and what is refused with a 400."""

NEW = "deepseek_web_search"
RESERVED = {"search", "open", "find", "image_search"}
_KNOWN_ITEMS = {"message", "reasoning", "web_search_call", "function_call", "function_call_output"}


def _tools(body):
    return body.get("tools") or []


def _functions(body):
    return [tool for tool in _tools(body) if tool.get("type") in (None, "function")]


def _is_pro(body):
    return "pro" in body["model"] or body["model"].startswith("claude-opus")


def thinks(body):
    if switch := (body.get("thinking") or {}).get("type"):
        return switch != "disabled"
    effort = (body.get("reasoning") or body.get("output_config") or {}).get("effort")
    if effort := effort or body.get("reasoning_effort"):
        return effort != "none"
    return body["model"] != "deepseek-chat"


def _demands_thinking(body):
    return bool(_tools(body)) and thinks(body) and "deepseek" in body["model"]


def serves(host, path, form):
    """The vendors keep Messages under a base of its own."""
    if host not in ("api.deepseek.com", "opencode.ai") or "/zen/" in path:
        return True
    return (form == "messages") == ("/anthropic/" in path)


def honoured_tool(form, body):
    kinds = {tool.get("type") for tool in _tools(body)}
    if NEW in kinds:
        # Beside functions it searches about every second time. This is the worst case of that.
        has_effort = form == "responses" and (body.get("reasoning") or {}).get("effort")
        awake = not _functions(body) or (has_effort and "deepseek_read_url" not in kinds)
        return NEW if awake else None
    if form == "messages" and "web_search_20250305" in kinds:
        return "web_search"
    return "web_search" if form == "responses" and _is_pro(body) and "web_search" in kinds else None


def refusals(form, body):
    names = [t.get("name") or t.get("function", {}).get("name") or t["type"] for t in _tools(body)]
    if len(set(names)) < len(names):
        yield "tool names must be unique"
    if any(tool.get("type") == NEW for tool in _tools(body)):
        yield from _beside_search(form, body, names)
    elif form == "chat" and any(tool["type"] != "function" for tool in _tools(body)):
        yield "unknown tool type"
    yield from {"chat": _chat, "responses": _responses, "messages": _messages}[form](body)


def _beside_search(form, body, names):
    if _is_pro(body):
        yield f"this model does not support {NEW}"
    if _functions(body) and not thinks(body):
        yield f"client tools can only be used together with {NEW} in thinking mode"
    if any(map(_has_image, _tool_results(body))):
        yield "an image in a tool result is not supported"
    for tool in _tools(body):
        if "strict" in tool.get("function", {}) or tool.get("strict"):
            yield "strict is not supported"
        if "defer_loading" in tool.get("function", tool):
            yield "defer_loading is not supported"
        if str(tool.get("type")).startswith("web_search"):
            yield "only one search tool may be declared"
    for name in RESERVED.intersection(names):
        yield f"the function name {name} is reserved"
    for tool in _tools(body):
        plain = (None, "custom") if form == "messages" else ("function",)
        if tool.get("type") not in (NEW, "deepseek_read_url", *plain):
            yield f"a tool of type {tool['type']} cannot be used with {NEW}"
        if tool.get("type") == NEW and form == "messages" and tool.get("name") != NEW:
            yield "the tool needs its name"
        if {"allowed_domains", "blocked_domains", "user_location"} & set(tool):
            yield "filters are not supported"
    if NEW in str(body.get("tool_choice")):
        yield "tool_choice cannot name a server tool"
    for key in ("top_logprobs", "logprobs", "previous_response_id", "conversation"):
        if body.get(key):
            yield f"{key} is not supported"
    if body.get("web_search_options") is not None:
        yield "web_search_options is not supported"
    output = body.get("response_format") or (body.get("text") or {}).get("format") or {}
    if output.get("type", "text") != "text":
        yield "structured output is not supported"
    if isinstance(items := body.get("input"), list):
        for kind in {item.get("type", "message") for item in items} - _KNOWN_ITEMS:
            yield f"an input item of type {kind} is not supported"
        if items[-1].get("role") == "assistant" or items[-1].get("type") == "reasoning":
            yield "the input must not end in the model's own item"


def _tool_results(body):
    history = body.get("messages") or body["input"]
    for entry in history if isinstance(history, list) else ():
        if entry.get("role") == "tool" or entry.get("type") == "function_call_output":
            yield entry.get("content") or entry.get("output")
        yield from (b.get("content") for b in _blocks(entry) if b.get("type") == "tool_result")


def _has_image(result):
    return isinstance(result, list) and any("image" in part["type"] for part in result)


def _blocks(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def _since_last_question(history):
    asked = [i for i, entry in enumerate(history) if entry.get("role") == "user"]
    return history[asked[-1] :] if asked else history


def _chat(body):
    unanswered = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                yield "a tool message answers no call"
            unanswered.discard(message["tool_call_id"])
            continue
        if unanswered:
            yield "a tool call has no result"
        unanswered = {call["id"] for call in message.get("tool_calls") or ()}
    for message in _since_last_question(body["messages"]) if _demands_thinking(body) else ():
        if message.get("tool_calls") and message.get("reasoning_content") is None:
            yield "reasoning_content must be passed back"


def _responses(body):
    unanswered, outputs_began = [], False
    for item in body["input"] if isinstance(body["input"], list) else ():
        kind = item.get("type", "message")
        if kind.endswith("_output"):
            if item["call_id"] not in unanswered:
                yield "an output answers no call"
            unanswered = [call for call in unanswered if call != item["call_id"]]
            outputs_began = bool(unanswered)
        elif kind in ("function_call", "custom_tool_call") and not outputs_began:
            unanswered.append(item["call_id"])
        elif unanswered:
            yield f"No tool output found for tool call {unanswered[0]}."
        if kind == "reasoning" and item.get("encrypted_content"):
            yield "encrypted_content is not supported"
        if kind == "reasoning" and not all(part["text"] for part in item.get("content") or ()):
            yield "reasoning text must not be empty"
        action = item.get("action") or {}
        if action.get("type") == "search" and not isinstance(action.get("queries"), list):
            yield "action.queries is missing"
    if isinstance(body["input"], list) and _demands_thinking(body):
        has_reasoning = False
        for item in _since_last_question(body["input"]):
            if item.get("type") == "function_call" and not has_reasoning:
                yield "reasoning must be passed back"
            has_reasoning |= item.get("type") in ("reasoning", "item_reference")
            has_reasoning &= item.get("type") != "function_call_output"


def _messages(body):
    if any(tool.get("type") == "custom" for tool in _tools(body)):
        yield "a client tool has no type"
    if (body.get("tool_choice") or {}).get("type") in ("any", "tool") and thinks(body):
        yield "tool_choice cannot be forced in thinking mode"
    unanswered = set()
    for message in body["messages"]:
        if not message["content"]:
            yield "a message must not be empty"
        if message["role"] not in ("user", "assistant", "system"):
            yield "unknown role"
        blocks = _blocks(message)
        kinds = [block["type"] for block in blocks]
        uses = {block["id"] for block in blocks if block["type"] == "server_tool_use"}
        if uses != {b["tool_use_id"] for b in blocks if b["type"].startswith("web_")}:
            yield "a server tool call has no result"
        if any(block["type"] == "text" and not block["text"] for block in blocks):
            yield "a text block must not be empty"
        if unanswered != {b["tool_use_id"] for b in blocks if b["type"] == "tool_result"}:
            yield "each tool_use needs its tool_result in the next message"
        unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
        if not all(isinstance(b["input"], dict) for b in blocks if b["type"] == "tool_use"):
            yield "a tool's input must be an object"
        if unanswered and "thinking" not in kinds and _demands_thinking(body):
            yield "a turn with tool_use needs its thinking block"
