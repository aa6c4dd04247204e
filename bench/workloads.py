"""The requests that the benchmark sends: an agent's conversation, of any size."""

import json
import random
from functools import cache, lru_cache

from bench.script import FIRST, LAST, Script
from tests.sdks import body, function
from tests.simulator.script import encode

KB, MB = 2**10, 2**20
REMEMBERED = range(0, 25, 5)
"""The turns that seekproxy has really served before, and whose results it puts back."""
SEARCH_TOOL = {
    "responses": {"type": "web_search"},
    "messages": {"type": "web_search_20250305", "name": "web_search", "max_uses": 8},
}

_MARKERS = "[search: release notes | changelog]\n[open_page: https://example.com/notes]\n"
_SOURCE = "[source: Release notes | https://example.com/notes]\n"
_WORDS = ["def", "return", "value", '"key":', "\n    ", "the", "函数", "items[0]", "search", "and"]


def _prose(size, rng):
    return " ".join(rng.choices(_WORDS, k=size // 6))


def _turn(form, number, rng):
    """One step of an agent: about 3 KB, and a search in every fifth."""
    thinking, text, output = _prose(500, rng), _prose(150, rng), _prose(2000, rng)
    markers, call_id = _MARKERS * (number % 5 == 0), Script(tag=number).call_id
    text = FIRST + LAST if number in REMEMBERED else text
    arguments = {"command": _prose(80, rng)}
    call = {"name": "bash", "arguments": json.dumps(arguments)}
    if form == "chat":
        chain = f"{thinking}\n{markers}{_SOURCE * bool(markers)}"
        calls = [{"id": call_id, "type": "function", "function": call}]
        return [
            {"role": "assistant", "content": text, "reasoning_content": chain, "tool_calls": calls},
            {"role": "tool", "tool_call_id": call_id, "content": output},
        ]
    if form == "responses":
        summary = [{"type": "summary_text", "text": markers}]
        content = [{"type": "reasoning_text", "text": thinking}]
        return [
            {"type": "reasoning", "summary": [], "content": content},
            *[{"type": "reasoning", "summary": summary, "encrypted_content": "x"}] * bool(markers),
            {"role": "assistant", "content": text},
            {"type": "function_call", "call_id": call_id, **call},
            {"type": "function_call_output", "call_id": call_id, "output": output},
        ]
    blocks = [
        {"type": "thinking", "thinking": t, "signature": "x"} for t in (thinking, markers) if t
    ]
    blocks += [{"type": "text", "text": text}]
    blocks += [{"type": "tool_use", "id": call_id, "name": "bash", "input": arguments}]
    result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]


@cache
def _turns(form, size):
    rng, turns, total = random.Random(size), [], KB
    while total < size:
        turns.append(_turn(form, len(turns), rng))
        total += len(encode(turns[-1]))
    return [entry for turn in turns for entry in turn]


@lru_cache(32)
def request(form, model, script, size=KB, *, declares_search=False, stream=True):
    question = {"role": "user", "content": f"{script.code} {_prose(700, random.Random(0))}"}
    tools = [function(form, "bash"), *([SEARCH_TOOL[form]] if declares_search else [])]
    return encode(body(form, model, [question, *_turns(form, size)], stream=stream, tools=tools))


def web_search_request(model, query):
    """What Claude Code sends when its model calls WebSearch."""
    text = {"type": "text", "text": f"Perform a web search for the query: {query}"}
    tools = {"tools": [SEARCH_TOOL["messages"]], "tool_choice": {"type": "auto"}}
    history = [{"role": "user", "content": [text]}]
    return encode(body("messages", model, history, stream=True, **tools))
