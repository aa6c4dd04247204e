"""What must hold for any input at all. Each target takes the fuzzer's bytes."""

import json
import re

from channels.channel import Channel
from seekproxy.proxy.plan import REQUESTS, add_search, leave_alone, obstacle
from seekproxy.wire import sse
from seekproxy.wire.aliases import Aliases, Tool
from seekproxy.wire.bridge.request import Uncarried
from seekproxy.wire.codec import MALFORMED, dumps, skim
from seekproxy.wire.reply import Presentation
from tests.scripts import RESEARCH
from tests.sdks import FLASH, FORMATS, PRO, body, function
from tests.simulator import Call, Reply, Say
from tests.simulator.server import render
from tests.wire.rewriting import REWRITERS, cut, rewrite

ROUTES = [(form, model) for form in FORMATS for model in (FLASH, PRO)]

_VALUE = re.compile(
    rb'(?<=": )(?:%b)|(?<=":)(?:%b)' % ((rb'"[^"]*"|\w+|\{[^{}]*\}|\[[^][]*\]',) * 2)
)
_SHAPES = b"null", b"[]", b"{}", b"[1]", b"[{}]", b"-1", b"1.5", b"true", b'""', rb'"\ud83d\n"'


def _places(data):
    return [byte * 37 for byte in data[:6]]


def framer(data):
    def frames_of(pieces):
        framer = sse.Framer(limit=40)
        frames = [frame for piece in pieces for frame in framer.feed(piece)]
        assert b"".join(frames) + framer.rest() == data
        return [frame for frame in frames if type(frame) is bytes]

    assert frames_of([data]) == frames_of(cut(data, _places(data)))


def patcher(data):
    """A request is refused as malformed, or becomes JSON that a second pass leaves as it is."""
    if not data:
        return
    form, model = ROUTES[data[0] % len(ROUTES)]
    route = Channel("deepseek", history="strip" if data[0] & 64 else "keep").route(form, model)

    def patched(content):
        request = REQUESTS[form](skim(content))
        if reason := obstacle(request, route):
            plan = leave_alone(request, route, reason)
        else:
            plan = add_search(request, route, None)
        return dumps(plan.body) if plan.body else content

    try:
        json.loads(data[1:])
        once = patched(data[1:])
    except (*MALFORMED, Uncarried):
        return
    json.loads(once)
    if not route.bridged:
        assert patched(once) == once


def rewriter(data):
    """Nothing escapes the guard, and the cuts make no difference."""
    if not data:
        return
    route, flags, content = list(REWRITERS)[data[0] % 4], data[0] >> 2, data[1:]
    aliases = Aliases({"find"})
    aliases.upstream(Tool("find", custom=bool(flags & 16)))
    show = Presentation(
        native=bool(flags & 2),
        sources_in_thinking=True,
        sources_in_answer=bool(flags & 4),
        notice="why" if flags & 8 else None,
        aliases=aliases,
    )
    options = {"whole": bool(flags & 1), "show": show}
    out, _ = rewrite(route, [content], **options)
    assert out == rewrite(route, cut(content, _places(content[-6:])), **options)[0]


def reshape(data, rng):
    """One JSON value swapped for another kind. Changing bytes seldom leaves valid JSON."""
    values = list(_VALUE.finditer(data))
    if not values:
        return data
    value, other = rng.choice(values), rng.choice(values)
    return data[: value.start()] + rng.choice([*_SHAPES, other[0]]) + data[value.end() :]


def seeds(target):
    if target is framer:
        yield b"data: a\r\n\r\n: b\r\rdata: c\n\n"
    elif target is patcher:
        marker = "[search: q]\n[source: T | https://a]\n"
        replayed = {
            "chat": {"role": "assistant", "content": "a", "reasoning_content": marker},
            "responses": {"type": "reasoning", "summary": [{"text": marker}]},
            "messages": {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": marker}],
            },
        }
        for number, (form, model) in enumerate(ROUTES):
            history = [replayed[form], {"role": "user", "content": "Hi"}]
            request = body(form, model, history, tools=[function(form, "find")], stop=None)
            yield bytes([number]) + json.dumps(request).encode()
    else:
        reply = Reply(*RESEARCH[1:3], Say("a", (("T", "https://a"),)), Call("client_find"))
        for first in range(128):
            form = (*FORMATS, "responses")[first % 4]
            raw = render(form, body(form, stream=not first & 4), reply, "deepseek_web_search")
            yield bytes([first]) + b"".join(raw.pieces)


TARGETS = {target.__name__: target for target in (framer, patcher, rewriter)}
