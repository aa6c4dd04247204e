"""No failure looks like success, and nothing hangs, on any route."""

import json
from dataclasses import dataclass
from importlib.metadata import version

import anthropic
import httpx
import openai
import psutil
import pytest

from tests.harness import eventually
from tests.scripts import ANSWER, RESEARCH
from tests.sdks import FLASH, PATHS, PRO, Conversation, body
from tests.simulator import RESET, Call, Gate, Raw, Reply, Say, Think, search
from tests.simulator.script import FAILURE, named_frames

API_ERRORS = openai.APIError, anthropic.APIError


@dataclass
class Route:
    form: str
    model: str
    search: str | None = None

    @property
    def relay(self):
        return self.search == "relay"

    @property
    def channel(self):
        return {"source": "deepseek", "search": self.search}

    @property
    def url(self):
        return f"https://api.deepseek.com{PATHS[self.form]}"

    def play(self, upstream, *steps, **options):
        """On the relay, the script is that of the round after a search."""
        if self.relay:
            upstream.play(Reply(Call("web_search", {"query": "北京天气"})))
        upstream.play(Reply(*steps, **options))


ROUTES = {
    **{form: Route(form, FLASH) for form in PATHS},
    "responses bridge": Route("chat", PRO),
    "messages bridge": Route("chat", FLASH, "web_search_20250305"),
    **{f"{form} relay": Route(form, FLASH, "relay") for form in PATHS},
}


@pytest.fixture(params=ROUTES)
def route(request, proxy):
    route = ROUTES[request.param]
    proxy.configure(route.channel)
    return route


@pytest.fixture
def ask(route, talk):
    return lambda stream=True, **more: talk(route.form, model=route.model).ask(stream, **more)


def before_the_ending(frames):
    endings = (b'"finish_reason":"tool_calls"', b"response.completed", b"message_stop")
    return next(i for i, frame in enumerate(frames) if any(end in frame for end in endings))


@pytest.mark.parametrize("how", ["reset", "clean end", "half a frame"])
def test_a_stream_that_stops_at_any_event_is_an_error(route, talk, upstream, how):
    conversation = talk(route.form, model=route.model)
    # A reply with nothing in it counts as a refusal, and is asked for again.
    kept, total = int(how == "clean end"), 1

    def cut(frames):
        nonlocal total
        total = before_the_ending(frames)
        last = {"reset": [RESET], "clean end": [], "half a frame": [frames[kept][:-9]]}[how]
        return frames[:kept] + last

    while kept <= total:
        route.play(upstream, Think("Hm."), search("q"), Say("Yes."), Call("f"), edit=cut)
        with pytest.raises(API_ERRORS, match=r"ended the reply|no (whole )?reply came"):
            conversation.ask()
        kept += 1


def test_an_error_after_the_200_reaches_the_client_and_the_log(route, ask, upstream, proxy):
    route.play(upstream, search("q"), ending="error")
    if route.form == "responses":
        response = ask().message
        assert (response.status, response.error.message) == ("failed", FAILURE)
    else:
        with pytest.raises(API_ERRORS, match=FAILURE):
            ask()
    eventually(lambda: f"error: {FAILURE}" in proxy.log)


@pytest.mark.parametrize("status", [200, 502])
def test_an_html_page_passes_as_it_is(route, post, upstream, proxy, status):
    upstream.respond = lambda sent: Raw(
        [b"<html>Bad gateway</html>"], status, "text/html", "length"
    )
    response = post(route.form, body(route.form, route.model, stream=True))
    assert (response.status_code, response.text) == (status, "<html>Bad gateway</html>")
    eventually(lambda: "error: upstream" in proxy.log)


@pytest.mark.parametrize("framing", ["chunked", "length"])
def test_keep_alives_and_nothing_else_are_an_error(route, post, upstream, framing):
    pieces = [b": keep-alive\n\n"] * 2
    upstream.respond = lambda sent: Raw(pieces, framing=framing)
    response = post(route.form, body(route.form, route.model, stream=True))
    assert response.text.count("keep-alive") == len(pieces)
    assert "ended the reply before it was complete" in response.text


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    "transport",
    [
        *({"framing": framing} for framing in ("trailers", "length", "close")),
        *({"encoding": encoding} for encoding in ("gzip", "br", "zstd")),
    ],
    ids=str,
)
def test_any_framing_or_encoding_gives_the_same_reply(route, ask, upstream, transport, stream):
    route.play(upstream, *RESEARCH, **transport)
    seen = ask(stream)
    assert seen.text == ANSWER and "[search: 北京天气" in seen.thinking
    assert upstream.requests[-1].headers["accept-encoding"] == "identity"


@pytest.mark.parametrize("encoding", ["gzip", "br", "zstd"])
def test_a_compressed_stream_stays_live(route, ask, upstream, encoding):
    gate = Gate()
    route.play(upstream, Say("EARLY"), encoding=encoding, edit=lambda f: [*f[:-2], gate, *f[-2:]])
    assert ask(on_event=lambda event: "EARLY" in str(event) and gate.set()).text == "EARLY"


def test_a_damaged_encoding_is_an_error(route, ask, upstream):
    upstream.play(Raw([b"not gzip at all"], headers={"Content-Encoding": "gzip"}))
    with pytest.raises(API_ERRORS, match="damaged"):
        ask()


def test_a_whole_replys_keep_alives_are_passed_on_at_once(route, http, upstream):
    gate = Gate()
    route.play(upstream, *RESEARCH, edit=lambda pieces: [b"\n", gate, *pieces])
    with http.stream("POST", route.url, json=body(route.form, route.model)) as response:
        pieces = response.iter_raw()
        assert next(pieces) == b"\n"
        gate.set()
        assert ANSWER in str(json.loads(b"".join(pieces)))


def test_a_frame_that_cannot_be_understood_goes_on_unchanged(route, post, upstream):
    odd = [b"data: {not json\n\n", b"data: [1]\n\n", b"\xff\xfe\n\n"]
    route.play(upstream, *RESEARCH, edit=lambda frames: [frames[0], *odd, *frames[1:]])
    content = post(route.form, body(route.form, route.model, stream=True)).content
    assert b"".join(odd) in content
    assert "[search: 北京天气".encode() in content and b"NATIVE-RESULT" not in content


def test_a_client_that_leaves_ends_the_upstream_request(route, http, upstream, proxy):
    route.play(upstream, *RESEARCH, edit=lambda frames: [*frames[:3], Gate()])
    with http.stream("POST", route.url, json=body(route.form, route.model, stream=True)):
        eventually(lambda: len(upstream.requests) == 1 + route.relay)
    eventually(lambda: upstream.requests[-1].abandoned, seconds=5)
    assert "error:" not in proxy.log


def test_a_config_change_in_mid_stream_leaves_that_stream_alone(route, ask, upstream, proxy, post):
    gate = Gate()

    def change(event):
        if not gate.is_set():
            proxy.configure({"source": "deepseek", "search": "off", "markers": False})
            eventually(lambda: len(upstream.requests) == 1 + route.relay)
            assert "search is off" in post("chat", body("chat")).headers["X-Seekproxy"]
            gate.set()

    route.play(upstream, *RESEARCH, edit=lambda frames: [frames[0], gate, *frames[1:]])
    assert "[search: 北京天气" in ask(on_event=change).thinking


def test_a_client_that_stops_reading_does_not_grow_memory(route, http, upstream, proxy):
    sent = 0

    def flood(frames):
        nonlocal sent
        place = next(i for i, frame in enumerate(frames) if b"FLOOD" in frame)
        yield from frames[:place]
        big = frames[place].replace(b"FLOOD", b"x" * 2**16)
        for sent in range(8000):  # noqa: B007
            yield big

    def has_stalled(seen=[]):  # noqa: B006
        seen.append(sent)
        return sent and seen[-50:] == [sent] * 50

    process = psutil.Process(proxy.process.pid)
    before = process.memory_info().rss
    route.play(upstream, search("q"), Say("FLOOD"), edit=flood)
    with http.stream("POST", route.url, json=body(route.form, route.model, stream=True)):
        eventually(has_stalled, 60)
        assert sent < 1000
        assert process.memory_info().rss - before < 60 * 2**20


@pytest.mark.skipif(version("mitmproxy") < "12", reason="mitmproxy 11 always waits 600 s")
def test_a_stall_ends_in_an_error(start_proxy, upstream, key, monkeypatch):
    proxy = start_proxy("--set", "tcp_timeout=1")
    monkeypatch.setenv("https_proxy", proxy.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.ca_file))
    for route in ROUTES.values():
        proxy.configure(route.channel)
        route.play(upstream, *RESEARCH, edit=lambda frames: [*frames[:3], Gate()])
        with pytest.raises(Exception, match=r"timed out|peer closed|Connection error"):
            Conversation(route.form, key, route.model).ask()
        eventually(lambda: upstream.requests[-1].abandoned, seconds=5)


@pytest.mark.parametrize("relay", [False, True])
def test_an_upstream_certificate_that_is_not_trusted_gets_no_key(start_proxy, upstream, key, relay):
    base = f"https://localhost:{upstream.tls_port}"
    proxy = start_proxy(chained=False, trusting=False)
    proxy.configure(
        {"source": "deepseek", "baseUrl": base, "search": "relay" if relay else None},
        relay={"baseUrl": base},
    )
    response = httpx.post(
        f"{proxy.url}/deepseek/chat/completions",
        json=body("chat"),
        headers={"x-api-key": key},
        trust_env=False,
    )
    assert response.status_code == 502 and "verify failed" in response.text
    assert not upstream.requests


@pytest.mark.parametrize("name", ["responses", "responses bridge", "responses relay"])
@pytest.mark.parametrize("nested", [True, False])
def test_an_error_event_on_responses_keeps_its_words(proxy, post, upstream, name, nested):
    error = {"message": "overloaded"}
    event = {"type": "error", **({"error": error} if nested else error), "sequence_number": 3}
    route = ROUTES[name]
    proxy.configure(route.channel)
    route.play(upstream, *RESEARCH, edit=lambda frames: [*frames[:3], *named_frames([event])])
    text = post(route.form, body(route.form, route.model, stream=True)).text
    assert "overloaded" in text.splitlines()[-2] and "ended the reply" not in text
    eventually(lambda: "error: overloaded" in proxy.log)
