"""The stand-in model and engine, without I/O. They parse no request, so that they cost little."""

import json
import re
from functools import lru_cache

from bench.script import FIRST, LAST, OFFERED, RECALLED, SPOKE, Script, proof_of
from tests.sdks import FLASH
from tests.simulator import Call, Reply, Say, Think, search
from tests.simulator.server import render

_STREAMS = re.compile(rb'"stream": ?true')
_TOKEN = {
    "chat": re.compile(rb'(content|"arguments)":"[^"].*"finish_reason":null'),
    "responses": re.compile(rb"^event: \S+\.delta\n"),
    "messages": re.compile(rb'"(text|thinking|input_json)_delta"'),
}


def reply(form, content, searches_itself):
    """The content type, and the pieces of the body, each with the time at which it is due."""
    script = Script.named_in(content)
    streams, offered = bool(_STREAMS.search(content)), b"web_search" in content
    found = [proof_of(query).encode() in content for query in script.queries]
    thinking = [Think(_filler(script.thinking))] * bool(script.thinking)
    if script.searches and not offered:
        raise ValueError("the model was not offered search")
    if any(found) and not all(found):
        raise ValueError("the model did not get the results of all its searches")
    if not all(found) and not searches_itself:
        name = "litellm_web_search" if b"litellm_web_search" in content else "web_search"
        calls = [Call(name, {"query": query}) for query in script.queries]
        return _timed(form, script, streams, [*thinking, *calls])
    facts = SPOKE[form] + OFFERED * offered + RECALLED * (b"RESULT" in content)
    return _answer(form, script, streams, facts, searches_itself)


def hits(query):
    """In the shape that SearXNG and Ollama share."""
    proof = proof_of(query)
    text = f"{proof} " + "The release notes list what is new in this version. " * 15
    results = [
        {"title": f"Page {number}", "url": f"https://example.com/{proof}/{number}", "content": text}
        for number in range(5)
    ]
    return json.dumps({"results": results}).encode()


def _filler(count):
    # LiteLLM takes a hundred equal tokens for a loop, and cuts the stream.
    return "".join(f"{number % 10_000:04} " for number in range(count))


@lru_cache(256)
def _answer(form, script, streams, facts, searches_itself):
    steps = [search(query) for query in script.queries] * searches_itself
    steps += [Think(_filler(script.thinking))] * bool(script.thinking)
    if script.calls_bash:
        return _timed(
            form, script, streams, [*steps, Say(FIRST + LAST), Call("bash", id=script.call_id)]
        )
    text = FIRST + facts + _filler(script.answer - 2 - len(facts) // 5) + LAST
    return _timed(form, script, streams, [*steps, Say(text)])


def _timed(form, script, streams, steps):
    def pieces(stream):
        request = {"model": FLASH, "stream": stream}
        return render(form, request, Reply(*steps), "deepseek_web_search").pieces

    timed, count = [], 0
    for frame in pieces(stream=True):
        count += bool(_TOKEN[form].search(frame))
        timed.append((script.due(count), frame))
    if streams:
        return "text/event-stream", timed
    return "application/json", [(script.due(count), *pieces(stream=False))]
