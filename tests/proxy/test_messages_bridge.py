"""Chat clients with functions, on the Messages API."""

import openai
import pytest

from tests.harness import shared
from tests.sdks import SCHEMA, body, function
from tests.simulator import Call, Raw, Reply, Say, Think, search

TOOLS = [function("chat", "f")]


def call(name, arguments="{}"):
    return {"id": name, "type": "function", "function": {"name": "f", "arguments": arguments}}


def text(words):
    return {"type": "text", "text": words}


def test_a_whole_conversation_is_translated(post, upstream):
    inline = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}
    linked = {"type": "image_url", "image_url": "https://a.example/p.png"}
    calls = [call("a", '{"n": 1}'), call("b", "")]
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "developer", "content": [text("Be right.")]},
        {"role": "user", "content": [text("This?"), inline, text("")]},
        {"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "1"},
        {"role": "tool", "tool_call_id": "b", "content": [text("2"), linked]},
        {"role": "user", "content": "Go on."},
    ]
    settings = {"max_tokens": 50, "temperature": 0.5, "reasoning_effort": "medium", "user": "u"}
    response = post(
        "chat", body("chat", history=history, tools=TOOLS, presence_penalty=1, **settings)
    )
    note = "web_search; bridged to Messages; ignores presence_penalty"
    assert response.headers["X-Seekproxy"] == note
    (sent,) = upstream.requests
    assert sent.path == "/anthropic/v1/messages"
    data = {"type": "base64", "media_type": "image/png", "data": "AA"}
    link = {"type": "image", "source": {"type": "url", "url": "https://a.example/p.png"}}
    assert sent.json == {
        "model": "deepseek-flash",
        "temperature": 0.5,
        "max_tokens": 50,
        "metadata": {"user_id": "u"},
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "high"},
        "system": [text("Be brief."), text("Be right.")],
        "tools": [
            {"name": "f", "input_schema": SCHEMA},
            {"type": "web_search_20250305", "name": "web_search"},
        ],
        "messages": [
            {"role": "user", "content": [text("This?"), {"type": "image", "source": data}]},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Hm.", "signature": ""},
                    {"type": "tool_use", "id": "a", "name": "f", "input": {"n": 1}},
                    {"type": "tool_use", "id": "b", "name": "f", "input": {}},
                ],
            },
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "a", "content": "1"},
                    {"type": "tool_result", "tool_use_id": "b", "content": [text("2"), link]},
                ],
            },
            {"role": "user", "content": [text("Go on.")]},
        ],
    }


def test_what_messages_cannot_say_goes_the_next_way(post, upstream):
    history = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "reasoning_content": ".", "tool_calls": [call("a", "{broken")]},
        {"role": "tool", "tool_call_id": "a", "content": "bad arguments"},
    ]
    response = post("chat", body("chat", history=history, tools=TOOLS))
    assert response.headers["X-Seekproxy"] == "deepseek_web_search; patchy"
    assert upstream.requests[0].json["messages"] == history


@pytest.mark.parametrize("stream", [True, False])
def test_results_that_the_model_has_not_read_go_back_as_they_came(talk, upstream, stream):
    upstream.play(Reply(Think("Hm."), Say("Checking."), Call("f", {"a": 1}), search("q")))
    conversation = talk("chat", tools=TOOLS)
    seen = conversation.ask(stream)
    assert (seen.message.choices[0].finish_reason, len(seen.calls)) == ("tool_calls", 1)
    conversation.answer_calls(seen)
    conversation.ask(stream)
    blocks = upstream.requests[1].json["messages"][1]["content"]
    kinds = ["thinking", "text", "tool_use", "server_tool_use", "web_search_tool_result"]
    assert [block["type"] for block in blocks] == kinds
    assert blocks[0] == {"type": "thinking", "thinking": "Hm.", "signature": "upstream"}


@pytest.mark.parametrize("path", shared("samples/messages-client-call-then-web-search.sse"))
def test_the_recorded_reply_of_that_kind(talk, upstream, path):
    upstream.play(Raw([path.read_bytes()]))
    conversation = talk("chat", tools=[function("chat", "get_weather")])
    seen = conversation.ask()
    assert seen.calls[0][1:] == ("get_weather", {"city": "Paris"})
    assert seen.thinking.startswith("[search: Paris top news headline today]\n[source: Paris news")
    assert (seen.message.usage.prompt_tokens, seen.message.usage.prompt_cache_hit_tokens) == (
        367,
        128,
    )
    conversation.answer_calls(seen)
    conversation.ask()
    assert b"BNr24hOXuPLvj" in upstream.requests[1].body and upstream.requests[1].status == 200


@pytest.mark.parametrize("stream", [True, False])
def test_a_limit_spent_on_thinking_gives_length_and_usage(talk, upstream, stream):
    upstream.play(Reply(Think("Long."), ending="length"))
    completion = talk("chat", tools=TOOLS).ask(stream).message
    assert (completion.choices[0].finish_reason, completion.usage.total_tokens) == ("length", 120)


def test_an_http_error_comes_in_chats_form(talk, post, upstream):
    error = {"type": "error", "error": {"type": "rate_limit_error", "message": "slow down"}}
    upstream.respond = lambda sent: Raw.json(error, 429, encoding="gzip")
    assert post("chat", body("chat", tools=TOOLS)).json() == {
        "error": {"message": "slow down", "type": "rate_limit_error", "param": None, "code": None}
    }
    with pytest.raises(openai.RateLimitError, match="slow down"):
        talk("chat", tools=TOOLS).ask()


def test_a_delta_that_cannot_be_read_is_not_papered_over(post, upstream):
    def damage(frames):
        return [frame.replace(b'"text":"THE A"', b"{") for frame in frames]

    upstream.play(Reply(Say("THE ANSWER"), edit=damage))
    reply = post("chat", body("chat", tools=TOOLS, stream=True)).text
    assert "could not be read" in reply and "[DONE]" not in reply


def test_a_request_that_one_way_cannot_read_still_takes_the_next(post, upstream):
    history = [
        {"role": "user", "content": "Hi"},
        {
            "role": "assistant",
            "reasoning_content": ".",
            "tool_calls": [call("a", {"an": "object"})],
        },
        {"role": "tool", "tool_call_id": "a", "content": "1"},
    ]
    response = post("chat", body("chat", history=history, tools=TOOLS))
    assert response.headers["X-Seekproxy"] == "deepseek_web_search; patchy"
