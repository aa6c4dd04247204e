"""The main job, through real mitmdump over TLS, as the official SDKs see it."""

import json

import pytest
from hypothesis import given, settings

from tests.harness import eventually
from tests.scripts import ANSWER, CHAIN, RESEARCH, chain_of, read_chain, scripts, text_of
from tests.sdks import FLASH, FORMATS, PRO, THINKING_OFF, body, function
from tests.simulator import Call, Gate, Raw, Reply, Say, Think, Web, open_page, search
from tests.simulator.server import render

every_format = pytest.mark.parametrize("form", FORMATS)
both_models = pytest.mark.parametrize("model", [FLASH, PRO])
streamed_and_whole = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])

CITED = Say("Spain won", (("Final *report*", "https://a.example/f(1)#4#4"),) * 2), Say(".")


@every_format
@both_models
@streamed_and_whole
def test_searches_stand_in_the_thinking_chain(talk, upstream, form, model, stream):
    upstream.play(Reply(*RESEARCH))
    seen = talk(form, model=model).ask(stream)
    before, markers, after = CHAIN
    if stream and upstream.requests[0].form == "responses" and model == PRO:
        # There a call says what it does only when it is done.
        search_line, page_line, source_line, failure_line = markers.splitlines(keepends=True)
        markers = search_line + source_line + page_line + failure_line
    thinking = [f"{before}\n{markers}{after}"] if form == "chat" else [before, markers, after]
    assert seen.parts == [*(("thinking", text) for text in thinking), ("text", ANSWER)]
    assert "NATIVE-RESULT" not in json.dumps(seen.replay)


@every_format
@both_models
def test_a_marker_arrives_while_upstream_still_holds_the_rest(talk, upstream, form, model):
    gate = Gate()

    def hold_the_answer(frames):
        place = next(i for i, frame in enumerate(frames) if b"LATER" in frame)
        return [*frames[:place], gate, *frames[place:]]

    upstream.play(Reply(search("now"), Say("LATER"), edit=hold_the_answer))
    seen = talk(form, model=model).ask(on_event=lambda e: "[search: now]" in str(e) and gate.set())
    assert seen.text == "LATER"


@every_format
@both_models
@settings(max_examples=25)
@given(steps=scripts())
def test_the_sdks_accept_any_script_and_find_the_answer_whole(talk, upstream, form, model, steps):
    for stream in (True, False):
        upstream.play(Reply(*steps))
        seen = talk(form, model=model).ask(stream)
        assert seen.text.replace("\n", "") == text_of(steps).replace("\n", "")
        assert form == "chat" or seen.text == text_of(steps)
        assert seen.calls == [(s.id, s.name, s.input) for s in steps if isinstance(s, Call)]
        assert read_chain(seen.thinking) == chain_of(steps)


@every_format
@streamed_and_whole
def test_a_reply_without_a_search_is_byte_identical(post, upstream, form, stream):
    request = body(form, stream=stream)
    script = Reply(Think("Easy."), Say("天气 fine"), Call("bash", {"a": 1}))
    pieces = [b": keep-alive\n\n" if stream else b"\n", *render(form, request, script, None).pieces]
    sent = b"".join(pieces).replace(b'":', b'": ')
    upstream.play(Raw([sent], content_type="text/event-stream" if stream else "application/json"))
    assert post(form, request).content == sent


@every_format
def test_each_kind_of_action_has_its_line(talk, upstream, form):
    url = "https://a.example/#top"
    upstream.play(
        Reply(
            Web({"type": "find_in_page", "url": url, "pattern": "price"}),
            Web({"type": "search", "queries": []}, kind="deep_image_search"),
            Web({"type": "read_link", "url": url}, kind="read_link"),
            search("a\nb\x1b[2J", error="unavailable"),
            Say("."),
        )
    )
    assert talk(form).ask().thinking.splitlines() == [
        f"[find_in_page: price | {url}]",
        "[image_search]",
        f"[open_page: {url}]",
        "[search: a b [2J]",
        "[failed: search a b [2J (unavailable)]",
    ]


@every_format
@streamed_and_whole
def test_with_thinking_off_only_chat_gets_markers(talk, upstream, form, stream):
    upstream.play(Reply(search("q"), Say("Yes.")))
    seen = talk(form, **THINKING_OFF[form]).ask(stream)
    assert seen.parts == [("thinking", "[search: q]\n")] * (form == "chat") + [("text", "Yes.")]


@every_format
@streamed_and_whole
def test_markers_can_be_hidden(proxy, talk, upstream, form, stream):
    proxy.configure({"source": "deepseek", "markers": False})
    upstream.play(Reply(Think("A"), search("q"), Think("B"), *CITED))
    seen = talk(form).ask(stream)
    assert (seen.thinking, seen.text) == ("AB", "Spain won.")
    assert {kind for kind, _ in seen.parts} == {"thinking", "text"}
    assert "[search: q]" in proxy.log


@streamed_and_whole
def test_text_split_at_a_citation_is_joined_on_messages(talk, upstream, stream):
    upstream.play(Reply(search("q"), *CITED))
    _, answer = talk("messages").ask(stream).message.content
    assert (answer.text, len(answer.citations)) == ("Spain won.", 2)


@both_models
def test_no_thinking_follows_the_answer_and_citations_stay_annotations(talk, upstream, model):
    upstream.play(Reply(search("q", found=[("T", "https://b.example")]), Think("So."), *CITED))
    seen = talk("chat", model=model).ask()
    assert seen.thinking == "[search: q]\n[source: T | https://b.example]\nSo."
    deltas = [e.chunk.choices[0].delta.model_dump() for e in seen.events if e.type == "chunk"]
    answer = next(i for i, delta in enumerate(deltas) if delta["content"])
    assert not any(delta.get("reasoning_content") for delta in deltas[answer:])
    assert len(seen.replay[0]["annotations"]) == 2


@every_format
@streamed_and_whole
@pytest.mark.parametrize("sources", ["answer", "off"])
def test_sources_can_go_in_the_answer_or_nowhere(proxy, talk, upstream, form, stream, sources):
    proxy.configure({"source": "deepseek", "sources": sources})
    upstream.play(Reply(search("q"), CITED[0], Call("bash")))
    seen = talk(form).ask(stream)
    listed = "\n\nSources:\n- [Final \\*report\\*](https://a.example/f%281%29)"
    assert seen.text == "Spain won" + listed * (sources == "answer")
    assert seen.thinking == "[search: q]\n"
    if stream and form == "responses":
        assert "".join(e.delta for e in seen.events if "output_text.delta" in e.type) == seen.text


@every_format
@streamed_and_whole
def test_a_reserved_name_goes_up_as_an_alias_and_comes_back(proxy, talk, upstream, form, stream):
    proxy.configure({"source": "deepseek", "search": "deepseek_web_search"})
    upstream.play(Reply(Think("Hm."), search("q"), Call("client_client_find", {"a": 1})))
    conversation = talk(form, tools=[function(form, "find"), function(form, "client_find")])
    seen = conversation.ask(stream)
    assert [name for _, name, _ in seen.calls] == ["find"]
    assert "client_client_find" not in str(seen.events) + str(seen.message)
    conversation.answer_calls(seen)
    conversation.ask(stream)
    assert upstream.requests[1].body.count(b'"client_client_find"') == 2
    assert b'"find"' not in upstream.requests[1].body


@streamed_and_whole
def test_a_client_that_declared_search_keeps_the_native_items(talk, upstream, proxy, stream):
    upstream.play(Reply(search("q"), open_page("https://a.example"), Say("Yes.")))
    tools = [{"type": "web_search"}, function("responses", "bash")]
    seen = talk("responses", tools=tools).ask(stream)
    assert upstream.requests[0].json["tools"] == [tools[1], {"type": "deepseek_web_search"}]
    assert [kind for kind, _ in seen.parts] == ["web_search_call", "web_search_call", "text"]
    assert "[search: q]" in proxy.log


def test_a_search_that_works_already_is_only_watched(post, upstream, proxy):
    request = body("messages", stream=True, tools=[{"type": "web_search_20250305", "name": "w"}])
    sent = render("messages", request, Reply(search("q"), *CITED), "web_search")
    upstream.play(sent)
    assert post("messages", request).content == b"".join(sent.pieces)
    eventually(lambda: "[search: q]" in proxy.log)


@every_format
@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_an_odd_citation_costs_nothing(talk, upstream, form):
    upstream.play(Reply(search("a"), search("b"), Say("Yes.", ((2024, None),))))
    assert talk(form).ask().text == "Yes."
