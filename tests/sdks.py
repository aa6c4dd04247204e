"""The official SDKs as judges: one way to ask on any route, and one form for what they saw."""

import json
from dataclasses import dataclass, field

import anthropic
import openai

FLASH, PRO = "deepseek-flash", "deepseek-v4-pro"
FORMATS = ("chat", "responses", "messages")
PATHS = {
    "chat": "/chat/completions",
    "responses": "/responses",
    "messages": "/anthropic/v1/messages",
}
THINKING_OFF = {
    "chat": {"thinking": {"type": "disabled"}},
    "responses": {"reasoning": {"effort": "none"}},
    "messages": {"thinking": {"type": "disabled"}},
}
SCHEMA = {"type": "object", "properties": {}}


def function(form, name):
    return {
        "chat": {"type": "function", "function": {"name": name, "parameters": SCHEMA}},
        "responses": {"type": "function", "name": name, "parameters": SCHEMA},
        "messages": {"name": name, "input_schema": SCHEMA},
    }[form]


def body(form, model=FLASH, history=None, **more):
    history = history or [{"role": "user", "content": "What is new?"}]
    limit = {"max_tokens": 1000} if form == "messages" else {}
    return {
        "model": model,
        "input" if form == "responses" else "messages": history,
        **limit,
        **more,
    }


@dataclass
class Seen:
    message: object
    replay: list
    """The reply as a client sends it back."""
    parts: list = field(default_factory=list)
    """Pairs of kind and text, in order."""
    calls: list = field(default_factory=list)
    """Triples of id, name and arguments."""
    events: list = field(default_factory=list)

    @property
    def thinking(self):
        return "".join(text for kind, text in self.parts if kind == "thinking")

    @property
    def text(self):
        return "".join(text for kind, text in self.parts if kind == "text")


class Conversation:
    """The SDK gets a key and a base URL. The proxy and the CA come from the environment."""

    def __init__(self, form, key, model=FLASH, base="https://api.deepseek.com", **settings):
        self.form, self.model, self.settings = form, model, settings
        self.history = [{"role": "user", "content": "What is new?"}]
        options = {"api_key": key, "max_retries": 0, "timeout": 30}
        if form == "messages":
            self.sdk = anthropic.Anthropic(base_url=f"{base}/anthropic", **options)
        else:
            self.sdk = openai.OpenAI(base_url=base, **options)

    def ask(self, stream=True, on_event=None):
        request = body(self.form, self.model, self.history)
        request["extra_body"] = self.settings
        api = {
            "chat": lambda: self.sdk.chat.completions,
            "responses": lambda: self.sdk.responses,
            "messages": lambda: self.sdk.messages,
        }[self.form]()
        events = []
        if stream:
            with api.stream(**request) as live:
                for event in live:
                    events.append(event)
                    if on_event:
                        on_event(event)
                message = self._final(live, events)
        else:
            message = api.create(**request)
        seen = {"chat": _chat, "responses": _responses, "messages": _messages}[self.form](message)
        seen.events = events
        self.history += seen.replay
        return seen

    def _final(self, live, events):
        if self.form == "chat":
            return live.current_completion_snapshot
        if self.form == "messages":
            return live.get_final_message()
        return live.get_final_response() if "completed" in events[-1].type else events[-1].response

    def answer_calls(self, seen):
        ids = [call_id for call_id, _, _ in seen.calls]
        if self.form == "messages":
            results = [{"type": "tool_result", "tool_use_id": i, "content": "done"} for i in ids]
            self.history.append({"role": "user", "content": results})
        elif self.form == "chat":
            self.history += ({"role": "tool", "tool_call_id": i, "content": "done"} for i in ids)
        else:
            kind = "function_call_output"
            self.history += ({"type": kind, "call_id": i, "output": "done"} for i in ids)

    def say(self, text):
        self.history.append({"role": "user", "content": text})


def _dump(model):
    return model.model_dump(exclude_none=True, warnings=False)


def _chat(completion):
    message = _dump(completion.choices[0].message)
    message.setdefault("content", "")
    parts = [("thinking", message.get("reasoning_content", "")), ("text", message["content"])]
    calls = [
        (call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
        for call in message.get("tool_calls", ())
    ]
    return Seen(completion, [message], parts, calls)


def _responses(response):
    seen = Seen(response, [_dump(item) for item in response.output])
    for item in seen.replay:
        if item["type"] == "function_call":
            seen.calls.append((item["call_id"], item["name"], json.loads(item["arguments"])))
        else:
            kind = {"reasoning": "thinking", "message": "text"}.get(item["type"], item["type"])
            pieces = item.get("summary", []) + item.get("content", [])
            seen.parts.append((kind, "".join(piece["text"] for piece in pieces)))
    return seen


def _messages(message):
    blocks = [_dump(block) for block in message.content]
    seen = Seen(message, [{"role": "assistant", "content": blocks}])
    for block in blocks:
        if block["type"] == "tool_use":
            seen.calls.append((block["id"], block["name"], block["input"]))
        else:
            seen.parts.append((block["type"], block.get(block["type"], "")))
    return seen
