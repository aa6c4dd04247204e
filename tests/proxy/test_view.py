"""The content view, in mitmweb, in `flow_detail` and for saved flows."""

import json

import pytest
from mitmproxy import io

from tests.harness import ROOT, eventually
from tests.mitmweb import Mitmweb
from tests.sdks import FORMATS, PATHS, PRO, body, function
from tests.simulator import Call, Gate, Raw, Reply, Say, Think, open_page, search

HOST = "https://api.deepseek.com"
PAGE = "Tide tables", "https://tides.example/brest"
ANSWER = "High tide is at noon."


def script():
    return Reply(
        Think("I should look."),
        search("tides brest", found=(PAGE,)),
        Think("One more page."),
        open_page("https://gone.example/", error="url_not_accessible"),
        Say(ANSWER, (PAGE,)),
    )


@pytest.fixture
def ask(web, key):
    def ask(form, **more):
        client.post(HOST + PATHS[form], json=body(form, **more))
        return web.finished()

    with web.client(headers={"Authorization": f"Bearer {key}"}) as client:
        yield ask


def sections(view):
    """By title, each with its white space evened out. The opening lines have no title."""
    name, text = view
    assert name == "seekproxy"
    opening, *others = text.split("\n── ")
    titled = (section.split(" ─", 1) for section in others)
    found = {"": opening} | {title: words.lstrip("─") for title, words in titled}
    return {title: " ".join(words.split()) for title, words in found.items()}


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("form", FORMATS)
def test_a_reply_reads_the_same_in_every_format(web, ask, upstream, form, stream):
    upstream.play(script())
    flow = ask(form, stream=stream)
    shown = sections(web.view(flow, "response"))
    assert shown["Answer"] == ANSWER
    assert shown["Thinking"] == "I should look. One more page."
    assert shown["On the web"].startswith("Searched: tides brest (")
    assert "Failed: " in shown["On the web"]
    assert "300 in (192 cached) + 20 out as billed" in shown[""]
    assert "as shown to the client" in shown[""]
    asked = sections(web.view(flow, "request"))
    assert asked["Ways of searching"].endswith(": used") and "Added the tool" in asked["Changed"]
    assert asked["Conversation"] == "▸ user What is new?"
    assert "What is new?" in web.view(flow, "request", "Raw")[1]


@pytest.mark.parametrize("form", FORMATS)
def test_tool_calls_are_shown_with_their_arguments(web, ask, upstream, form):
    upstream.play(Reply(Call("write", {"path": "潮.md", "text": "a\nb"})))
    shown = sections(web.view(ask(form, stream=True, tools=[function(form, "write")]), "response"))
    assert shown["Tool calls"] == "write path: 潮.md text: a b"
    assert shown["On the web"] == "Search was offered, and the model did not use it."


def test_a_bridged_request_and_its_reply_are_each_read_in_their_own_format(web, ask, upstream):
    upstream.play(script())
    flow = ask("chat", model=PRO, stream=True)
    assert "input" in json.loads(web.body(flow, "request"))
    assert sections(web.view(flow, "request"))["Conversation"] == "▸ user What is new?"
    assert sections(web.view(flow, "response"))["Answer"] == ANSWER


def test_a_way_that_was_refused_has_its_reason(web, ask, upstream):
    upstream.play(Raw.error(400, "tools[0].type: unknown variant `deepseek_web_search`"))
    ways = sections(web.view(ask("chat"), "request"))["Ways of searching"]
    assert ways.startswith("1. deepseek_web_search: refused, status 400")
    assert "unknown variant" in ways and ways.endswith(": used")


@pytest.mark.parametrize("form", FORMATS)
def test_an_error_is_shown_with_its_body(web, ask, upstream, form):
    upstream.play(Raw.error(402, "Insufficient Balance"))
    shown = sections(web.view(ask(form), "response"))
    assert "Error upstream answered 402: Insufficient Balance" in shown[""]
    assert "invalid_request_error" in shown["Body"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_reply_that_the_client_left_shows_what_had_come(web, upstream, key, form):
    def stall(frames):
        last = next(n for n, frame in enumerate(frames) if b'"tide "' in frame)
        return [*frames[: last + 1], Gate()]

    upstream.play(Reply(Say(ANSWER), edit=stall))
    request = {"json": body(form, stream=True), "headers": {"x-api-key": key}}
    with web.client() as client, client.stream("POST", HOST + PATHS[form], **request) as reply:
        next(line for line in reply.iter_lines() if '"tide "' in line)
    shown = sections(web.view(web.flow(lambda flow: flow.get("error")), "response"))
    assert shown["Answer"] == "High tide" and "The reply ends early" in shown[""]


def test_a_reply_too_long_to_keep_says_so(web, ask, upstream):
    def pad(frames):
        return [*frames[:-2], *[b": %b\n\n" % (b"x" * 2**20)] * 17, *frames[-2:]]

    upstream.play(Reply(Say(ANSWER), edit=pad))
    shown = sections(web.view(ask("chat", stream=True), "response"))
    assert shown["Answer"] == ANSWER and "Only the first 16 MB" in shown[""]


def test_of_a_long_conversation_only_the_end_is_shown(web, ask):
    turn = [{"role": "assistant", "content": "Go on."}, {"role": "user", "content": "word " * 8000}]
    history = [*turn[::-1] * 200, {"role": "user", "content": f"Read {'this ' * 9000}and answer."}]
    view = web.view(ask("chat", history=history), "request")
    end = sections(view)["Conversation"]
    assert end.startswith("[… turns and calls left out: 389;")
    assert "▸ user Read this" in end and end.endswith("this and answer.")
    assert len(view[1]) < 12_000


def test_a_flow_that_is_not_ours_keeps_its_usual_view(web, upstream):
    upstream.play(Raw.json({"data": []}))
    with web.client() as client:
        client.get(f"{HOST}/models")
    assert web.view(web.finished(), "response")[0].endswith("JSON")
    assert "no readable record" in web.view(web.flow(), "response", "seekproxy")[1]


def test_flow_detail_and_saved_flows_have_the_view(start_proxy, upstream, key, tmp_path):
    saved = tmp_path / "saved.flows"
    proxy = start_proxy("--flow-detail", 3, "-w", saved)
    upstream.play(script())
    with proxy.client(headers={"x-api-key": key}) as client:
        client.post(HOST + PATHS["chat"], json=body("chat", stream=True))
    eventually(lambda: "One more page." in proxy.log)
    assert "── Ways of searching" in proxy.log and ANSWER in proxy.log
    proxy.stop()

    with saved.open("rb+") as file:
        (flow,) = io.FlowReader(file).stream()
        for record in ({"source": 1}, "words", {"source": "a", "format": "of-the-future"}):
            unreadable = flow.copy()
            unreadable.metadata["seekproxy"] = record
            io.FlowWriter(file).add(unreadable)
    web = Mitmweb(tmp_path, upstream, "-r", saved)
    try:
        eventually(lambda: len(web.flows()) == 4)
        readable, *others = web.flows()
        shown = sections(web.view(readable, "response"))
        assert shown["Answer"] == ANSWER and shown["Cited"] == "1. {} {}".format(*PAGE)
        assert "s) 1. {} {}".format(*PAGE) in shown["On the web"]
        assert [web.view(other, "request")[0] for other in others] == ["JSON"] * 3
        web.call("POST", f"/flows/{readable['id']}/replay")
        eventually(lambda: "no longer has its key" in web.log)
        assert "Traceback" not in web.log
    finally:
        web.stop()


def test_the_script_can_be_taken_out_and_loaded_again(web, ask):
    web.call("PUT", "/options", {"scripts": []})
    web.call("PUT", "/options", {"scripts": [str(ROOT / "addon.py")]})
    eventually(lambda: "Loading script" in web.log)
    assert sections(web.view(ask("chat"), "response"))["Answer"] == "Hello."
