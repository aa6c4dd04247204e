"""Which tool searches where, and what is refused with a 400."""

NEW = "deepseek_web_search"
RESERVED = {"search", "open", "find", "image_search"}
_KNOWN_ITEMS = {"message", "reasoning", "web_search_call", "function_call", "function_call_output"}


def _tools(body):
    return body.get("tools") or []


def honoured_tool(form, body):
    kinds = {tool.get("type") for tool in _tools(body)}
    pro = "pro" in body["model"] or body["model"].startswith("claude-opus")
    if NEW in kinds and not pro:
        return NEW
    if form == "messages" and "web_search_20250305" in kinds:
        return "web_search"
    return "web_search" if form == "responses" and pro and "web_search" in kinds else None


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
    thinks = (body.get("thinking") or {}).get("type") != "disabled" and "deepseek" in body["model"]
    for message in _since_last_question(body["messages"]) if thinks and _tools(body) else ():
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
        action = item.get("action") or {}
        if action.get("type") == "search" and not isinstance(action.get("queries"), list):
            yield "action.queries is missing"


def _messages(body):
    for message in body["messages"]:
        if not message["content"]:
            yield "a message must not be empty"
        blocks = message["content"] if isinstance(message["content"], list) else []
        uses = {block["id"] for block in blocks if block["type"] == "server_tool_use"}
        if uses != {b["tool_use_id"] for b in blocks if b["type"].startswith("web_")}:
            yield "a server tool call has no result"
