"""What must hold for any input at all. Each target takes the fuzzer's bytes.

A target returns whether the product made sense of them. Its seeds are sound, so for those it must.
"""

import json
import re

from channels.channel import Channel
from channels.table import Table
from channels.urls import BaseUrl
from markers.record import Record
from markers.recorder import Recorder
from seekproxy.upstream.experience import Knowledge
from seekproxy.upstream.http import Outgoing
from seekproxy.upstream.intake import Intake, Surroundings
from seekproxy.upstream.plan import Native, Offer
from seekproxy.wire import sse
from seekproxy.wire.aliases import Aliases, Tool
from seekproxy.wire.reply import Presentation
from tests.scripts import RESEARCH
from tests.sdks import FLASH, FORMATS, PATHS, PRO, body, function
from tests.simulator import Call, Reply, Say
from tests.simulator.server import render
from tests.wire.rewriting import ROUTES, cut, rewrite

_VALUE = re.compile(
    rb'(?<=": )(?:%b)|(?<=":)(?:%b)' % ((rb'"[^"]*"|\w+|\{[^{}]*\}|\[[^][]*\]',) * 2)
)
_SHAPES = b"null", b"[]", b"{}", b"[1]", b"[{}]", b"-1", b"1.5", b"true", b'""', rb'"\ud83d\n"'
_DEEPSEEK = BaseUrl.parse("https://api.deepseek.com")


def _places(data):
    return [byte * 37 for byte in data[:6]]


def framer(data):
    def frames_of(pieces):
        framer = sse.Framer(limit=40)
        frames = [frame for piece in pieces for frame in framer.feed(piece)]
        assert b"".join(frames) + framer.rest() == data
        return [frame for frame in frames if type(frame) is bytes]

    frames = frames_of([data])
    assert frames == frames_of(cut(data, _places(data)))
    return bool(frames)


def first_plan(form, content, **channel):
    table = Table((Channel("deepseek", **channel),))
    endpoint = table.endpoint(*_DEEPSEEK.origin, PATHS[form])
    request = Outgoing("POST", _DEEPSEEK, PATHS[form], [], content)
    around = Surroundings(table, Knowledge(), None, [], True)
    return Intake(request, endpoint, around, Recorder(Record("deepseek", form), [])).next_plan()


def patcher(data):
    """A request goes on as it came, or becomes JSON that a second pass leaves as it is."""
    if not data:
        return False
    form, history = FORMATS[data[0] % 3], "strip" if data[0] & 64 else "keep"
    plan = first_plan(form, data[1:], history=history)
    if plan.content is None:
        return False
    json.loads(plan.content.decode(errors="replace"))
    if isinstance(plan, Native):
        assert first_plan(form, plan.content, history=history).content in (None, plan.content)
    return isinstance(plan, Offer)


def rewriter(data):
    """Nothing escapes the guard, and the cuts make no difference."""
    if len(data) < 2:
        return False
    route, flags, content = list(ROUTES)[data[0] % len(ROUTES)], data[1], data[2:]
    aliases = Aliases({"find"})
    aliases.upstream(Tool("find", custom=bool(flags & 16)))
    show = Presentation(
        keeps_items=bool(flags & 2),
        sources_in_thinking=True,
        sources_in_answer=bool(flags & 4),
        usage_of_one_step=True,
        notice="why" if flags & 8 else None,
        aliases=aliases,
    )
    options = {"whole": bool(flags & 1), "show": show}
    out, notes = rewrite(route, [content], **options)
    assert out == rewrite(route, cut(content, _places(content[-6:])), **options)[0]
    return bool(notes.markers) and not notes.faults and not notes.record.error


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
        for number, form in enumerate(FORMATS):
            for model in (FLASH, PRO):
                history = [replayed[form], {"role": "user", "content": "Hi"}]
                request = body(form, model, history, tools=[function(form, "find")], stop=None)
                yield bytes([number]) + json.dumps(request).encode()
    else:
        reply = Reply(*RESEARCH[1:3], Say("a", (("T", "https://a"),)), Call("client_find"))
        for number, (_, form) in enumerate(ROUTES.values()):
            for flags in range(32):
                raw = render(form, body(form, stream=not flags & 1), reply, "deepseek_web_search")
                yield bytes([number, flags]) + b"".join(raw.pieces)


TARGETS = {target.__name__: target for target in (framer, patcher, rewriter)}
