"""The relay on all three formats, on a gateway that has no search and bends the rules."""

import json
import re

import anthropic
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seekproxy.relay.loop import ANSWER_NOW
from tests.harness import eventually
from tests.sdks import FORMATS, body, function
from tests.simulator import Call, Gate, Raw, Reply, Say, Think, gateways
from tests.simulator.server import render
from tests.simulator.web_apis import answer, result
from tests.wire import oracle

GATEWAY = "https://gateway.example"
FOUND = "[source: A page | https://example.com/found]\n"
OWN_TOOL = {
    "responses": {"type": "web_search"},
    "messages": {"type": "web_search_20250305", "name": "web_search"},
}

every_format = pytest.mark.parametrize("form", FORMATS)
with_items = pytest.mark.parametrize("form", OWN_TOOL)
streamed_and_whole = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


def look(query="q"):
    return Call("web_search", {"query": query})


def history_of(request):
    return request.json.get("input") or request.json["messages"]


@pytest.fixture
def relayed(proxy, talk, upstream):
    def start(form, relay=None, **more):
        channel = {"source": "mine", "baseUrl": GATEWAY}
        proxy.configure(channel, relay={"engines": ["free"], **(relay or {})})
        return talk(form, base=GATEWAY, **more)

    upstream.honours = lambda form, body: None
    return start


@every_format
@streamed_and_whole
def test_rounds_make_one_reply_with_markers(relayed, upstream, form, stream):
    page = Call("open_page", {"url": "https://a.example/p", "query": "price"})
    upstream.play(
        Reply(Think("One."), look("天气")), Reply(Think("Two."), page), Reply(Say("Done."))
    )
    seen = relayed(form).ask(stream)
    chain = f"One.[search: 天气]\n{FOUND}Two.[open_page: https://a.example/p]\n"
    assert (seen.thinking.replace(".\n[", ".["), seen.text, seen.calls) == (chain, "Done.", [])
    assert [sent.status for sent in upstream.requests] == [200] * 3
    assert {sent.form for sent in upstream.requests} == {form}
    assert (
        b"RELAY-RESULT" in upstream.requests[2].body and b"RELAY-PAGE" in upstream.requests[2].body
    )
    assert "RELAY-" not in json.dumps(seen.replay)


@every_format
@streamed_and_whole
def test_a_reply_that_does_not_search_is_unchanged(relayed, post, upstream, form, stream):
    relayed(form)
    request = body(form, stream=stream, tools=[function(form, "bash")])
    sent = render(form, request, Reply(Think("Hm."), Say("a < b"), Call("bash")), None)
    upstream.play(sent)
    assert post(form, request, GATEWAY).content == b"".join(sent.pieces)


@every_format
@settings(max_examples=15)
@given(
    rounds=st.lists(st.lists(st.sampled_from("tsq"), max_size=4), max_size=3), calls=st.booleans()
)
def test_any_rounds_keep_the_formats_life_cycle(relayed, post, upstream, form, rounds, calls):
    relayed(form, {"maxCalls": 20})
    steps = {"t": lambda: Think("Hm."), "s": lambda: Say("Ok."), "q": look}
    for letters in rounds:
        upstream.play(Reply(Think("."), *(steps[letter]() for letter in letters), look()))
    upstream.play(Reply(Think("."), Say("END"), *[Call("bash"), look()] * calls))
    response = post(form, body(form, stream=True, tools=[function(form, "bash")]), GATEWAY)
    stream = oracle.events(response.content)
    assert "END" in response.text and "error" not in stream[-1]
    if form == "responses":
        assert oracle.check_responses(stream) == stream[-1]["response"]["output"]
    elif form == "messages":
        oracle.check_messages(stream)
        assert [e["type"] for e in stream].count("message_start") == 1
    assert {sent.status for sent in upstream.requests} == {200}


@every_format
def test_a_search_starts_while_its_round_still_streams(relayed, upstream, form):
    gate = Gate()

    def hold_the_second_call(frames):
        place = next(i for i, frame in enumerate(frames) if b"call_second" in frame)
        return [*frames[:place], gate, *frames[place:]]

    upstream.respond_to_web = lambda sent: gate.set() or answer(sent)
    second = Call("web_search", {"query": "b"}, id="call_second")
    upstream.play(Reply(Think("."), look("a"), second, edit=hold_the_second_call))
    assert "[search: a]\n[search: b]\n" in relayed(form).ask().thinking


@every_format
@streamed_and_whole
def test_results_last_through_a_tool_loop_as_a_prefix(relayed, upstream, form, stream):
    upstream.play(
        Reply(Think("ONE"), Say("Looking."), look("a")),
        Reply(Think("TWO"), look("b"), Call("bash")),
    )
    conversation = relayed(form, tools=[function(form, "bash")])
    conversation.answer_calls(conversation.ask(stream))
    conversation.ask(stream)
    conversation.say("More.")
    conversation.ask(stream)
    assert [sent.status for sent in upstream.requests] == [200] * 4
    for earlier, later in zip(upstream.requests, upstream.requests[1:], strict=False):
        assert history_of(later)[: len(history_of(earlier))] == history_of(earlier)
    words = b"ONE", b"TWO", b"Looking", b"RELAY-RESULT"
    assert [upstream.requests[3].body.count(each) for each in words] == [1, 1, 1, 1]


@with_items
@streamed_and_whole
def test_a_client_that_declared_search_gets_items_and_may_replay_them(
    relayed, upstream, form, stream
):
    upstream.play(Reply(Think("Hm."), look()), Reply(Say("Yes.")))
    conversation = relayed(form, tools=[OWN_TOOL[form]])
    seen = conversation.ask(stream)
    items = (
        ["web_search_call"]
        if form == "responses"
        else ["server_tool_use", "web_search_tool_result"]
    )
    assert [kind for kind, _ in seen.parts] == ["thinking", *items, "text"]
    assert "https://example.com/found" in json.dumps(seen.replay)
    conversation.say("More.")
    conversation.ask(stream)
    assert history_of(upstream.requests[2])[:-2] == history_of(upstream.requests[1])

    stranger = relayed(form, key="sk-nothing-remembered", tools=[OWN_TOOL[form]])
    stranger.history = conversation.history[:-1]
    stranger.ask(stream)
    assert b"seekproxy_" not in upstream.requests[3].body and b"Yes." in upstream.requests[3].body
    assert [sent.status for sent in upstream.requests] == [200] * 4


@with_items
def test_a_clients_own_limits_hold_within_the_users(relayed, upstream, form):
    hosts = "a.good.example", "b.good.example", "other.example"
    upstream.respond_to_web = lambda sent: answer(sent, [result(f"https://{h}/") for h in hosts])
    wanted = {"allowed_domains": [hosts[0], hosts[2]]}
    tool = OWN_TOOL[form] | (
        {"filters": wanted} if form == "responses" else wanted | {"max_uses": 1}
    )
    limit = {"max_tool_calls": 1} if form == "responses" else {}
    upstream.play(Reply(Think("."), look("a"), look("b")))
    relayed(form, {"allowedDomains": ["good.example"]}, tools=[tool], **limit).ask()
    assert len(upstream.web_requests) == 1
    assert [host.encode() in upstream.requests[1].body for host in hosts] == [True, False, False]


@streamed_and_whole
def test_claude_codes_search_needs_no_model(relayed, upstream, stream):
    conversation = relayed("messages", tools=[OWN_TOOL["messages"] | {"max_uses": 8}])
    question = [{"type": "text", "text": "Perform a web search for the query: 北京 weather"}]
    conversation.history = [{"role": "user", "content": question}]
    use, found, text = conversation.ask(stream).message.content
    assert (use.input, found.content[0].url) == (
        {"query": "北京 weather"},
        "https://example.com/found",
    )
    assert "RELAY-RESULT for 北京 weather" in text.text and not upstream.requests

    upstream.respond_to_web = lambda sent: Raw.error(503, "down")
    conversation.history = conversation.history[:1]
    assert conversation.ask(stream).message.content[1].content.error_code == "unavailable"


@pytest.mark.parametrize(
    "edit",
    [
        gateways.new_id_in_each_fragment,
        gateways.one_index_for_all_calls,
        gateways.finishing_with("function_call"),
        gateways.finishing_with("tool_use"),
        gateways.finishing_with("stop"),
    ],
)
def test_calls_run_however_a_gateway_spells_them(relayed, upstream, edit):
    upstream.play(
        Reply(Think("."), look("first query"), look("second query"), edit=edit),
        Reply(Think("."), Call("bash", {"command": "a long line"}), Call("bash"), edit=edit),
    )
    seen = relayed("chat").ask()
    assert [sent.json["query"] for sent in upstream.web_requests] == ["first query", "second query"]
    assert [call[1:] for call in seen.calls] == [("bash", {"command": "a long line"}), ("bash", {})]
    assert seen.message.choices[0].finish_reason == "tool_calls"


def test_the_turn_goes_back_as_the_provider_wrote_it(relayed, upstream):
    upstream.play(Reply(Think("A thought in pieces."), look(), edit=gateways.signed_details))
    relayed("chat").ask()
    turn = upstream.requests[1].json["messages"][1]
    detail = {"type": "reasoning.text", "format": "signed-v1", "index": 0}
    assert turn["reasoning_details"] == [
        detail | {"text": "A thought in pieces.", "signature": "SIGNED"}
    ]
    assert (turn["provider_state"], turn["tool_calls"][0]["extra_content"]["signature"]) == (
        "STATE",
        "OF-THE-CALL",
    )


@streamed_and_whole
def test_content_in_parts_is_the_text(relayed, upstream, stream):
    def whole_in_parts(pieces):
        return [pieces[0].replace(b'"The answer."', b'[{"type":"text","text":"The answer."}]')]

    edit = gateways.content_in_parts if stream else whole_in_parts
    upstream.play(Reply(Think("."), look()), Reply(Say("The answer."), edit=edit))
    assert relayed("chat").ask(stream).text == "The answer."


def test_usage_that_comes_apart_stays_apart(relayed, post, upstream):
    relayed("chat")
    for steps in ([Think("."), look()], [Say("Yes.")]):
        upstream.play(Reply(*steps, edit=gateways.usage_apart))
    *others, ending, last = oracle.events(post("chat", body("chat", stream=True), GATEWAY).content)
    assert (last["choices"], last["usage"]["billed"]["total_tokens"]) == ([], 240)
    assert ending["choices"][0]["finish_reason"] == "stop"
    assert not any(chunk.get("usage") for chunk in (*others, ending))


@every_format
@streamed_and_whole
def test_a_call_left_in_the_text_runs(relayed, upstream, form, stream):
    written = "Let me see. " + gateways.markup("web_search", query="a <b> c")
    upstream.play(Reply(Think("."), Say(written)), Reply(Say("Yes.")))
    seen = relayed(form).ask(stream)
    assert "[search: a <b> c]" in seen.thinking and seen.text.split() in (
        ["Let", "me", "see.", "Yes."],
    )
    assert "DSML" not in str(seen.events) and b"DSML" not in upstream.requests[1].body
    assert b"RELAY-RESULT" in upstream.requests[1].body and upstream.requests[1].status == 200


@every_format
def test_markup_that_is_not_ours_stays_text(relayed, upstream, form):
    written = f"Like this: {gateways.markup('bash', command='ls')} <"
    upstream.play(Reply(Say(written)))
    assert relayed(form).ask().text == written


@every_format
@streamed_and_whole
def test_an_empty_last_round_gets_one_more_try_and_is_then_an_error(
    relayed, upstream, form, stream
):
    upstream.play(Reply(Think("."), look()), Reply(Think("Hm.")), Reply(Say("Yes.")))
    assert relayed(form, {"maxCalls": 1}).ask(stream).text == "Yes."
    assert ["tools" in sent.json for sent in upstream.requests] == [True, True, False]
    assert ANSWER_NOW.encode() in upstream.requests[2].body

    upstream.play(Reply(Think("."), look()), Reply(), Reply())
    with pytest.raises((openai.APIError, anthropic.APIError), match="no answer"):
        relayed(form, {"maxCalls": 1}).ask(stream)


def test_calls_past_the_limit_are_no_searches(relayed, upstream, proxy):
    upstream.play(Reply(Think("."), look("a"), look("b"), look("c")))
    assert relayed("chat", {"maxCalls": 1}).ask().thinking.count("[search") == 1
    eventually(lambda: "more calls than it may" in proxy.log)
    assert proxy.log.count("[search") == len(upstream.web_requests) == 1


@streamed_and_whole
def test_a_stored_reply_goes_on_from_its_last_round(relayed, post, upstream, stream):
    def named(name):
        return lambda pieces: [re.sub(rb"resp_\w+", name, piece) for piece in pieces]

    upstream.play(
        Reply(Think("."), look("a"), edit=named(b"resp_first")),
        Reply(Think("."), late := look("b"), Call("bash"), edit=named(b"resp_last")),
    )
    seen = relayed("responses").ask(stream)
    output = {"type": "function_call_output", "call_id": seen.calls[0][0], "output": "done"}
    upstream.strict = False
    post(
        "responses",
        body("responses", "deepseek-v4-pro", [output], previous_response_id=seen.message.id),
        GATEWAY,
    )
    sent = upstream.requests[2].json
    assert (seen.message.id == "resp_first", sent["previous_response_id"]) == (stream, "resp_last")
    assert [item["call_id"] for item in sent["input"]] == [late.id, output["call_id"]]


@every_format
def test_call_ids_that_restart_in_each_round_lose_nothing(relayed, upstream, form):
    ours, theirs = Call("web_search", {"query": "q"}, id="call_0"), Call("bash", id="call_0")
    upstream.play(Reply(Think("."), ours), Reply(Think("."), theirs))
    conversation = relayed(form, tools=[function(form, "bash")])
    conversation.answer_calls(conversation.ask())
    conversation.ask()
    before, after = map(history_of, upstream.requests[1:])
    assert after[: len(before)] == before and b"RELAY-RESULT" in upstream.requests[2].body


def test_a_cut_round_gets_no_ending_though_every_chunk_has_usage(relayed, upstream):
    def cut(frames):
        return [
            frame.replace(b'"usage":null', b'"usage":{"total_tokens":1}') for frame in frames[:3]
        ]

    upstream.play(Reply(Think("."), look()), Reply(Say("A long answer."), edit=cut))
    with pytest.raises(openai.APIError, match="before it was complete"):
        relayed("chat").ask()
