"""The requests that the benchmark sends, and the replies that they ask for."""

import json
import random
import re
from functools import cache

from tests.sdks import body, function
from tests.simulator import Call, Raw, Reply, Say, Think, search
from tests.simulator.server import render

KB, MB = 2**10, 2**20
FIRST_TOKEN, LAST_TOKEN = b"FIRST", b"FINAL"
TOKENS = {"short": 20, "burst": 2000, "paced": 200}
PACE_SECONDS = 0.002

_NAME = re.compile(rb"WORKLOAD (\w+) (\w+)")
_MARKERS = "[search: release notes | changelog]\n[open_page: https://example.com/notes]\n"
_SOURCE = "[source: Release notes | https://example.com/notes]\n"
_WORDS = ["def", "return", "value", '"key":', "\n    ", "the", "函数", "items[0]", "search", "and"]


def _prose(size, rng):
    return " ".join(rng.choices(_WORDS, k=size // 6))


def _turn(form, number, rng):
    """One step of an agent: about 3 KB, and a search in every fifth."""
    thinking, text, output = _prose(500, rng), _prose(150, rng), _prose(2000, rng)
    markers, call_id = _MARKERS * (number % 5 == 0), f"call_{number:024}"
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


def _encode(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


@cache
def request(form, model, size=KB, length="short", searching=False, ends_in_call=False):
    rng = random.Random(size)
    kind = "call" if ends_in_call else "search" if searching else "plain"
    history = [{"role": "user", "content": f"WORKLOAD {length} {kind} {_prose(700, rng)}"}]
    total = KB
    while total < size:
        turn = _turn(form, len(history) // 2, rng)
        history += turn
        total += len(_encode(turn))
    return _encode(body(form, model, history, stream=True, tools=[function(form, "bash")]))


def respond(sent):
    """The upstream's side. It parses no body, so that its own cost stays small."""
    length, kind = (word.decode() for word in _NAME.search(sent.body).groups())
    if sent.path.startswith("/relay") and kind == "search":
        kind = "plain" if b"RELAY-RESULT" in sent.body else "relay"
    return _reply(sent.form, length, kind)


@cache
def _reply(form, length, kind):
    # No two alike: LiteLLM takes a hundred equal tokens for a loop, and cuts the stream.
    half = "".join(f"{number:04} " for number in range(TOKENS[length] // 2))
    steps = {
        "plain": [Say(f"FIRST{half}{half}FINAL")],
        "search": [search("release notes"), Think(half), Say(f"FIRST{half}FINAL")],
        "call": [search("release notes"), Say("FIRSTFINAL"), Call("bash", id="call_remembered")],
        "relay": [Call("web_search", {"query": "release notes"})],
    }[kind]
    frames = render(form, body(form, stream=True), Reply(*steps), "deepseek_web_search").pieces
    if length == "paced":
        return Raw([piece for frame in frames for piece in (frame, PACE_SECONDS)])
    # As with a real model, the first token does not arrive together with the rest.
    first = next((i for i, frame in enumerate(frames) if FIRST_TOKEN in frame), 0) + 1
    return Raw([*frames[:first], PACE_SECONDS, *frames[first:]])
