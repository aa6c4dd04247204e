"""Chat clients on models that search only on the Responses API."""

import json

import openai
import pytest
from hypothesis import given

from tests.scripts import read_chain, scripts
from tests.sdks import FLASH, PRO, SCHEMA, body, function
from tests.simulator import Call, Raw, Reply, Say, Think, search
from tests.simulator.chat import usage
from tests.simulator.responses import whole
from tests.simulator.script import FAILURE


def chunks(response):
    lines = [line[6:] for line in response.text.splitlines() if line.startswith("data: ")]
    assert lines.count("[DONE]") == 1 and lines[-1] == "[DONE]"
    return [json.loads(line) for line in lines[:-1]]


def test_a_whole_conversation_is_translated(post, upstream):
    def call(name):
        return {"id": name, "type": "function", "function": {"name": "f", "arguments": "{}"}}

    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA", "detail": "low"}}
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "developer", "content": "Be right."},
        {"role": "user", "content": [{"type": "text", "text": "This?"}, image]},
        {
            "role": "assistant",
            "content": "Checking.",
            "reasoning_content": "Hm.",
            "tool_calls": [call("a"), call("b")],
        },
        {"role": "tool", "tool_call_id": "a", "content": "1"},
        {"role": "tool", "tool_call_id": "b", "content": [{"type": "text", "text": "2"}]},
    ]
    settings = {"max_tokens": 50, "temperature": 0.5, "reasoning_effort": "medium", "stop": None}
    response = post("chat", body("chat", PRO, history, tools=[function("chat", "f")], **settings))
    assert response.headers["X-Seekproxy"] == "web_search; bridged to Responses"
    (sent,) = upstream.requests
    assert sent.path == "/responses"
    picture = {"type": "input_image", "image_url": "data:image/png;base64,AA", "detail": "low"}
    assert sent.json == {
        "model": PRO,
        "temperature": 0.5,
        "store": False,
        "max_output_tokens": 50,
        "reasoning": {"effort": "high"},
        "tools": [
            {"type": "function", "strict": False, "name": "f", "parameters": SCHEMA},
            {"type": "web_search"},
        ],
        "input": [
            {"role": "system", "content": "Be brief."},
            {"role": "system", "content": "Be right."},
            {"role": "user", "content": [{"type": "input_text", "text": "This?"}, picture]},
            {
                "type": "reasoning",
                "summary": [],
                "content": [{"type": "reasoning_text", "text": "Hm."}],
            },
            {"role": "assistant", "content": "Checking."},
            {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
            {"type": "function_call", "call_id": "b", "name": "f", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": "1"},
            {"type": "function_call_output", "call_id": "b", "output": "2"},
        ],
    }


@pytest.mark.parametrize(
    ("settings", "reasoning"),
    [
        ({}, None),
        ({"reasoning_effort": "minimal"}, {"effort": "low"}),
        ({"reasoning_effort": "max", "thinking": {"type": "disabled"}}, {"effort": "none"}),
        ({"reasoning_effort": "none", "thinking": {"type": "enabled"}}, {"effort": "high"}),
    ],
)
def test_thinking_overrides_effort(post, upstream, settings, reasoning):
    post("chat", body("chat", PRO, **settings))
    assert upstream.requests[0].json.get("reasoning") == reasoning


@pytest.mark.parametrize("stream", [True, False])
@given(steps=scripts())
def test_all_three_routes_give_a_chat_client_the_same_message(talk, upstream, stream, steps):
    def outcome(model, tools=()):
        upstream.play(Reply(*steps))
        seen = talk("chat", model=model, tools=tools).ask(stream)
        message = seen.replay[0]
        # Only Responses tells one text from the next without a search between them.
        for span in (note["url_citation"] for note in message.get("annotations", ())):
            cited = message["content"][span.pop("start_index") : span.pop("end_index")]
            span["text"] = cited
        message["content"] = message["content"].replace("\n", "")
        message["tool_calls"] = seen.calls
        return (
            read_chain(message.pop("reasoning_content", "")),
            sorted(seen.thinking.split("\n")),
            message,
            seen.message.choices[0].finish_reason,
            seen.message.usage,
        )

    assert outcome(FLASH) == outcome(PRO) == outcome(FLASH, [function("chat", "bash")])
    assert [sent.form for sent in upstream.requests[-3:]] == ["chat", "responses", "messages"]


def test_calls_count_from_zero_and_end_in_one_finish_reason(post, upstream):
    keep_alive = b": keep-alive\n\n"
    steps = Think("Hm."), search("q"), Call("a"), Call("b")
    upstream.play(Reply(*steps, edit=lambda frames: [keep_alive, *frames]))
    response = post("chat", body("chat", PRO, stream=True))
    choices = [chunk["choices"][0] for chunk in chunks(response)]
    calls = [call for choice in choices for call in choice["delta"].get("tool_calls", ())]
    assert [call["index"] for call in calls if "id" in call] == [0, 1]
    assert [choice["finish_reason"] for choice in choices][::-1].index(None) == 1
    assert list(filter(None, (choice["finish_reason"] for choice in choices))) == ["tool_calls"]
    assert chunks(response)[-1]["usage"] == usage() | {"billed": usage(steps)}
    assert response.content.startswith(keep_alive)


@pytest.mark.parametrize("stream", [True, False])
def test_a_limit_spent_on_thinking_gives_an_empty_message_length_and_usage(talk, upstream, stream):
    upstream.play(Reply(Think("Long."), ending="length"))
    completion = talk("chat", model=PRO).ask(stream).message
    assert (completion.choices[0].message.content, completion.choices[0].finish_reason) == (
        "",
        "length",
    )
    assert completion.usage.total_tokens == 120


def test_words_that_come_without_deltas_are_not_lost(talk, upstream):
    def without_deltas(frames):
        return [frame for frame in frames if b".delta" not in frame]

    upstream.play(Reply(Think("Hm."), Say("Yes."), Call("f", {"a": 1}), edit=without_deltas))
    seen = talk("chat", model=PRO).ask()
    assert (seen.thinking, seen.text, seen.calls[0][1:]) == ("Hm.", "Yes.", ("f", {"a": 1}))


def test_a_failed_whole_reply_is_an_error(talk, post, upstream):
    def in_two_pieces(pieces):
        # In one piece, it would open with an error and so count as a refusal.
        return [pieces[0][:-1], 0.1, pieces[0][-1:]]

    upstream.play(Reply(Say("Half"), ending="error", edit=in_two_pieces))
    with pytest.raises(openai.InternalServerError, match=FAILURE):
        talk("chat", model=PRO).ask(stream=False)
    upstream.play(Reply(Say("Half"), ending="error", edit=lambda pieces: [b"\n", 1.5, *pieces]))
    after_keep_alives = post("chat", body("chat", PRO)).json()
    assert after_keep_alives["error"]["message"] == FAILURE and "choices" not in after_keep_alives


def test_an_http_error_keeps_its_status_and_message(talk, upstream):
    upstream.play(Raw.error(429, "slow down"))
    with pytest.raises(openai.RateLimitError, match="slow down"):
        talk("chat", model=PRO).ask()


def test_what_is_only_in_the_final_output_is_not_lost(talk, upstream):
    def only_the_thinking(frames):
        return [f for f in frames if b'"output_index":1' not in f and b'"output_index":2' not in f]

    upstream.play(Reply(Think("Hm."), Say("Yes."), Call("f", {"a": 1}), edit=only_the_thinking))
    seen = talk("chat", model=PRO).ask()
    assert (seen.thinking, seen.text, seen.calls[0][1:]) == ("Hm.", "Yes.", ("f", {"a": 1}))


def test_a_whole_reply_to_a_request_for_a_stream_is_streamed(talk, upstream):
    reply = whole({"model": PRO}, [search("q"), Say("Yes.")], "stop", "web_search")
    upstream.play(Raw([json.dumps(reply, indent=1).encode()], content_type="application/json"))
    seen = talk("chat", model=PRO).ask()
    assert (seen.thinking, seen.text) == ("[search: q]\n", "Yes.")
    upstream.play(Raw.json({"error": {"message": "out of quota", "code": 402}}))
    with pytest.raises(openai.APIError, match="out of quota"):
        talk("chat", model=PRO).ask()


def test_a_delta_that_cannot_be_read_is_not_papered_over(post, upstream):
    def damage(frames):
        return [frame.replace(b'"delta":"THE A"', b"{") for frame in frames]

    upstream.play(Reply(Say("THE ANSWER"), edit=damage))
    text = post("chat", body("chat", PRO, stream=True)).text
    assert "could not be read" in text and "[DONE]" not in text
