"""Replies as gateways really send them."""

import json
import re

import pytest

from tests.harness import eventually
from tests.sdks import FLASH, FORMATS, PRO, THINKING_OFF, body, function
from tests.simulator import Call, Raw, Reply, Say, Think, search
from tests.simulator.server import render
from tests.wire import oracle

streamed_and_whole = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
CITED = (("T", "https://a.example/"),)


@streamed_and_whole
def test_commentary_goes_to_the_thinking_on_the_bridge(talk, upstream, stream):
    remark = Say("Let me check.", phase="commentary")
    upstream.play(Reply(Think("Hm."), remark, search("q"), Say("One."), Say("Two.")))
    seen = talk("chat", model=PRO).ask(stream)
    assert (seen.thinking, seen.text) == ("Hm.\nLet me check.\n[search: q]\n", "One.\n\nTwo.")


@pytest.mark.parametrize(
    ("model", "tools", "stream"),
    [(FLASH, 0, True), (FLASH, 1, True), (FLASH, 1, False), (PRO, 0, True), (PRO, 0, False)],
)
def test_texts_around_a_search_are_set_apart_and_citations_follow(
    talk, upstream, model, tools, stream
):
    upstream.play(
        Reply(Say("Wait."), search("a"), Say("One.\n", CITED), search("b"), Say("Two.", CITED))
    )
    seen = talk("chat", model=model, tools=[function("chat", "f")] * tools).ask(stream)
    assert seen.text == "Wait.\n\nOne.\n\nTwo."
    spans = [note["url_citation"] for note in seen.replay[0]["annotations"]]
    assert [seen.text[s["start_index"] : s["end_index"]] for s in spans] == ["One.\n", "Two."]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("is_stream", [True, False])
def test_the_bytes_decide_and_not_the_label(post, upstream, form, is_stream):
    reply = Reply(search("q"), Say("Yes."))
    pieces = render(form, body(form, stream=is_stream), reply, "deepseek_web_search").pieces
    upstream.play(Raw(pieces, content_type="text/html" if is_stream else "text/event-stream"))
    response = post(form, body(form, stream=True))
    assert "[search: q]" in response.text and "ended the reply" not in response.text
    assert is_stream or response.json()


@pytest.mark.parametrize("form", ["responses bridge", "messages bridge", *FORMATS])
@streamed_and_whole
def test_where_we_translate_the_client_gets_the_form_it_asked_for(
    proxy, talk, upstream, form, stream
):
    def other_form(sent):
        has_searched = "bridge" in form or len(upstream.requests) > 1
        steps = [search("q"), Say("Yes.")] if has_searched else [Call("web_search", {"query": "q"})]
        tool = "web_search" if "bridge" in form else None
        return render(sent.form, sent.json | {"stream": not stream}, Reply(*steps), tool)

    way = {"responses bridge": "web_search", "messages bridge": "web_search_20250305"}
    proxy.configure({"source": "deepseek", "search": way.get(form, "relay"), "sources": "off"})
    upstream.respond = other_form
    seen = talk("chat" if form in way else form, model=PRO).ask(stream)
    assert (seen.thinking, seen.text) == ("[search: q]\n", "Yes.")


def test_a_chat_answer_with_usage_but_no_ending_passes_as_it_would_direct(talk, upstream, proxy):
    def without_ending(frames):
        return [frame.replace(b'"stop"', b"null") for frame in frames[:-1]]

    upstream.play(Reply(search("q"), Say("Yes."), edit=without_ending))
    seen = talk("chat").ask()
    assert (seen.text, seen.message.choices[0].finish_reason) == ("Yes.", None)
    eventually(lambda: "without a finish reason" in proxy.log)


@pytest.mark.parametrize(
    ("form", "harmless"), [("responses", "response.in_progress"), ("messages", "ping")]
)
def test_hidden_searches_do_not_leave_the_client_in_silence(post, upstream, form, harmless):
    def slowly(frames):
        return [piece for f in frames for piece in ([f, 0.3] if b"SLOW" in f else [f])]

    steps = [search(f"SLOW{number}") for number in range(4)]
    for edit in (list, slowly):
        upstream.play(Reply(*steps, Say("Yes."), edit=edit))
    quick, slow = (post(form, body(form, stream=True, **THINKING_OFF[form])) for _ in range(2))
    assert slow.text.count(f"event: {harmless}") > quick.text.count(f"event: {harmless}")
    getattr(oracle, f"check_{form}")(oracle.events(slow.content))


@pytest.mark.parametrize("form", ["responses", "chat"])
def test_items_that_all_have_index_0(talk, upstream, form):
    def all_zero(frames):
        return [re.sub(rb'"output_index":\d+', b'"output_index":0', frame) for frame in frames]

    upstream.play(
        Reply(Think("Hm."), search("a"), search("b"), Say("Yes."), Call("f"), edit=all_zero)
    )
    seen = talk(form, model=PRO).ask()
    assert (seen.thinking.replace("\n", ""), seen.text) == ("Hm.[search: a][search: b]", "Yes.")
    assert [name for _, name, _ in seen.calls] == ["f"]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("header", ["on", "off"])
def test_only_our_own_lines_are_removed(talk, post, upstream, form, header):
    prose = "[source: RFC | https://a.example] says [15]\n"
    # Where thinking is signed, even a line that looks just like ours is the model's.
    thinking = prose + "[source: RFC | https://a.example]\nSo." * (form != "chat")
    upstream.play(Reply(Think(thinking), Say("Yes.")))
    conversation = talk(form)
    conversation.ask()
    conversation.say("More.")
    post(form, body(form, history=conversation.history), headers={"X-Seekproxy": header})
    assert json.dumps(thinking).encode() in upstream.requests[1].body


@pytest.mark.parametrize("form", FORMATS)
@streamed_and_whole
def test_there_is_one_list_of_sources_and_it_comes_last(proxy, talk, upstream, form, stream):
    proxy.configure({"source": "deepseek", "sources": "answer"})
    second = (("U", "https://b.example/"),)
    upstream.play(Reply(search("a"), Say("One.", CITED), search("b"), Say("Two.", second)))
    seen = talk(form).ask(stream)
    listed = "Two.\n\nSources:\n- [T](https://a.example/)\n- [U](https://b.example/)"
    assert seen.text.count("Sources:") == 1 and seen.parts[-1][1].endswith(listed)


@pytest.mark.parametrize("form", FORMATS)
def test_a_way_without_citations_lists_what_was_found(proxy, talk, upstream, form):
    proxy.configure({"source": "deepseek", "sources": "answer"})
    upstream.play(Reply(search("q", found=CITED), Say("Yes.")))
    seen = talk(form, tools=[function(form, "f")]).ask()
    assert seen.text == "Yes.\n\nSources:\n- [T](https://a.example/)"


@pytest.mark.parametrize("form", FORMATS)
def test_json_that_is_no_reply_passes_as_it_is(post, upstream, form):
    odd = Raw.json({"success": False, "msg": "quota"})
    upstream.respond = lambda sent: odd
    assert post(form, body(form)).content == odd.pieces[0]
    assert "tools" not in upstream.requests[-1].json


def test_a_reply_that_cannot_be_remembered_still_arrives_whole(proxy, talk, upstream):
    def odd_steps(frames):
        return [
            f.replace(b'"reasoning_content":"Hm.","calls"', b'"reasoning_content":[1],"calls"')
            for f in frames
        ]

    proxy.configure({"source": "deepseek", "search": "deepseek_web_search"})
    upstream.honours = lambda form, body: "deepseek_web_search"
    upstream.play(Reply(Think("Hm."), search("q"), Call("f"), edit=odd_steps))
    seen = talk("chat", tools=[function("chat", "f")]).ask()
    assert seen.message.choices[0].finish_reason == "tool_calls"
    eventually(lambda: "could not be rewritten" in proxy.log)
