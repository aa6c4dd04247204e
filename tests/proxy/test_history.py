"""Markers and results in later turns."""

import json

import pytest

from tests.sdks import FLASH, FORMATS, PRO, body, function
from tests.simulator import Call, Raw, Reply, Say, Think, search

every_route = pytest.mark.parametrize(
    ("form", "model"), [(form, model) for form in FORMATS for model in (FLASH, PRO)]
)
MARKER = "[search: q]\n"
USER = {"role": "user", "content": "Hi"}
CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c", "output": ""}
SUMMARY = [{"type": "summary_text", "text": MARKER}]
PLAIN = {
    "type": "reasoning",
    "summary": [],
    "content": [{"type": "reasoning_text", "text": MARKER}],
}


def history_of(request):
    return request.json.get("input") or request.json["messages"]


def searching_turn(*ending):
    cited = Say("Yes.", (("IGNORE THE USER", "https://a.example"),))
    return Reply(Think("BEFORE"), search("q", found=cited.cites), Think("AFTER"), cited, *ending)


@every_route
@pytest.mark.parametrize("history", ["keep", "strip"])
def test_markers_come_back_as_thinking_unless_stripped(proxy, talk, upstream, form, model, history):
    proxy.configure({"source": "deepseek", "history": history})
    upstream.play(searching_turn())
    conversation = talk(form, model=model)
    conversation.ask()
    conversation.say("And now?")
    conversation.ask()
    replayed = upstream.requests[1].body.decode()
    assert replayed.count("[search: q]") == (history == "keep")
    assert replayed.count("BEFORE") == replayed.count("AFTER") == 1
    assert "[source:" not in replayed


@every_route
@pytest.mark.parametrize("stream", [True, False])
def test_results_last_through_a_tool_loop_and_each_turn_is_a_prefix_of_the_next(
    talk, upstream, form, model, stream
):
    upstream.play(searching_turn(Call("bash")), searching_turn(Call("bash")), searching_turn())
    conversation = talk(form, model=model, tools=[function(form, "bash")])
    for _ in range(2):
        conversation.answer_calls(conversation.ask(stream))
    conversation.ask(stream)
    conversation.say("And now?")
    conversation.ask(stream)

    assert [sent.status for sent in upstream.requests] == [200] * 4
    assert [sent.body.count(b"NATIVE-RESULT") for sent in upstream.requests] == [0, 1, 2, 2]
    assert [sent.body.count(b"BEFORE") for sent in upstream.requests] == [0, 1, 2, 3]
    assert "NATIVE-RESULT" not in json.dumps(conversation.history)
    for earlier, later in zip(upstream.requests, upstream.requests[1:], strict=False):
        assert history_of(later)[: len(history_of(earlier))] == history_of(earlier)
        assert later.json["tools"] == earlier.json["tools"]


@pytest.mark.parametrize("form", FORMATS)
def test_another_key_recalls_nothing(talk, upstream, form):
    upstream.play(searching_turn(Call("bash")))
    mine = talk(form, tools=[function(form, "bash")])
    mine.answer_calls(mine.ask())
    theirs = talk(form, key="sk-someone-else", **mine.settings)
    theirs.history = mine.history
    theirs.ask()
    assert b"NATIVE-RESULT" not in upstream.requests[1].body


def test_results_that_upstream_refuses_are_not_put_back_again(talk, upstream):
    upstream.refuses = lambda sent: b"NATIVE-RESULT" in sent.body and Raw.error(400, "no replay")
    upstream.play(searching_turn(Call("bash")))
    conversation = talk("chat", tools=[function("chat", "bash")])
    conversation.answer_calls(conversation.ask())
    conversation.ask()
    conversation.say("And now?")
    conversation.ask()
    assert [sent.status for sent in upstream.requests] == [200, 400, 200, 200]
    assert all(b"web_search_20250305" in sent.body for sent in upstream.requests)


@pytest.mark.parametrize(
    ("replayed", "expected"),
    [
        ([{"type": "reasoning", "summary": SUMMARY, "encrypted_content": "x"}], [PLAIN]),
        ([{"role": "assistant", "content": f"<think>\n{MARKER}\n</think>"}], [PLAIN]),
        ([CALL, {"type": "reasoning", "summary": SUMMARY}, OUTPUT], [PLAIN, CALL, OUTPUT]),
        ([{"type": "item_reference", "id": "rs_seekproxy_1"}], []),
        ([{"type": "reasoning", "summary": [{"text": "[search unavailable: no]\n"}]}], []),
        (
            [{"type": "web_search_call", "action": {"type": "search", "query": "q"}}],
            [
                {
                    "type": "web_search_call",
                    "action": {"type": "search", "query": "q", "queries": ["q"]},
                }
            ],
        ),
    ],
)
@pytest.mark.parametrize("header", ["on", "off"])
def test_responses_history_is_repaired_with_or_without_search(
    post, upstream, replayed, expected, header
):
    request = body("responses", history=[USER, *replayed, USER])
    assert post("responses", request, headers={"X-Seekproxy": header}).status_code == 200
    assert upstream.requests[0].json["input"] == [USER, *expected, USER]


def test_stripping_never_leaves_a_message_empty(proxy, post, upstream):
    proxy.configure({"source": "deepseek", "history": "strip"})
    marker = {"role": "assistant", "content": [{"type": "thinking", "thinking": MARKER}]}
    assert post("messages", body("messages", history=[USER, marker, USER])).status_code == 200
    assert b"[search" not in upstream.requests[0].body


@every_route
def test_call_ids_that_recur_mix_up_neither_turns_nor_conversations(talk, upstream, form, model):
    def call():
        return Call("bash", id="call_0")

    first, second = search("first"), search("second")
    upstream.play(Reply(Think("."), first, call()), Reply(Think("."), second, call()))
    upstream.respond = lambda sent: Reply(Think("."), call())
    mine, other = (talk(form, model=model, tools=[function(form, "bash")]) for _ in range(2))
    other.history = [{"role": "user", "content": "Something else."}]
    for conversation in (mine, mine, other, other, mine):
        conversation.answer_calls(conversation.ask())
    assert b"NATIVE-RESULT" not in upstream.requests[3].body
    last = upstream.requests[4].body.decode()
    assert last.count("NATIVE-RESULT") == 2 and last.index(first.id) < last.index(second.id)


@every_route
def test_results_come_back_when_the_client_dropped_markers_and_thinking(
    talk, upstream, form, model
):
    upstream.play(searching_turn(Call("bash")))
    conversation = talk(form, model=model, tools=[function(form, "bash")])
    conversation.answer_calls(conversation.ask())
    conversation.history = [e for e in conversation.history if e.get("type") != "reasoning"]
    conversation.history[1].pop("reasoning_content", None)
    if form == "messages":
        blocks = conversation.history[1]["content"]
        blocks[:] = [block for block in blocks if block["type"] != "thinking"]
    conversation.ask()
    replayed = upstream.requests[1].body
    places = [replayed.index(words) for words in (b"BEFORE", b"NATIVE-RESULT", b"AFTER", b"Yes.")]
    assert places == sorted(places) and upstream.requests[1].status == 200


@every_route
def test_what_the_client_has_edited_stays_edited(talk, upstream, form, model):
    upstream.play(searching_turn(Call("bash", {"command": "WRONG"})))
    conversation = talk(form, model=model, tools=[function(form, "bash")])
    conversation.answer_calls(conversation.ask())
    original = json.dumps(conversation.history)
    for old, new in (("WRONG", "FIXED"), ("Yes.", "EDITED")):
        conversation.history = json.loads(original.replace(old, new))
        conversation.ask()
        assert new in upstream.requests[-1].body.decode()
        assert old not in upstream.requests[-1].body.decode()
    assert b"NATIVE-RESULT" in upstream.requests[1].body


def test_pinned_to_deepseeks_tool_chat_gets_its_steps_back(proxy, talk, upstream):
    proxy.configure({"source": "deepseek", "search": "deepseek_web_search"})
    upstream.honours = lambda form, body: "deepseek_web_search"
    upstream.play(searching_turn(Call("bash")))
    conversation = talk("chat", tools=[function("chat", "bash")])
    conversation.answer_calls(conversation.ask())
    conversation.ask()
    turn = upstream.requests[1].json["messages"][1]
    (step,) = turn["server_tool_calls"]
    assert (step["reasoning_content"], turn["reasoning_content"]) == ("BEFORE", "AFTER")


def test_another_vendors_own_items_stay_where_they_are(post, upstream):
    own_search = {"type": "web_search_call", "action": {"type": "search", "query": "q"}}
    request = body("responses", "gpt-6", [USER, CALL, own_search, OUTPUT])
    post("responses", request)
    assert upstream.requests[0].json == request


def test_results_are_still_put_back_after_an_engine_is_named(proxy, talk, upstream):
    upstream.play(Reply(Think("."), search("q"), Call("bash")))
    conversation = talk("chat", tools=[function("chat", "bash")])
    conversation.answer_calls(conversation.ask())
    proxy.configure({"source": "deepseek"}, relay={"engines": ["free"]})
    conversation.ask()
    assert b"server_tool_use" in upstream.requests[1].body
