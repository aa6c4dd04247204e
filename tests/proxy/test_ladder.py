"""Which way a request takes first, and that it searches there."""

import pytest

from tests.sdks import FLASH, FORMATS, PRO, THINKING_OFF, body, function
from tests.simulator import Reply, Say, search

ZEN, GO = "https://opencode.ai/inference", "https://opencode.ai/inference/go"
USER = {"role": "user", "content": "Hi"}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}


def agents_function(form):
    """With the fields that pi and Claude Code send."""
    tool = function(form, "bash")
    tool.get("function", tool)["defer_loading" if form == "messages" else "strict"] = True
    return tool


@pytest.fixture(autouse=True)
def _searching_model(upstream):
    upstream.respond = lambda sent: Reply(search("q"), Say("Yes."))


@pytest.mark.parametrize(
    ("form", "model", "has_functions", "note"),
    [
        *((form, FLASH, False, "deepseek_web_search") for form in FORMATS),
        ("chat", FLASH, True, "web_search; bridged to Messages"),
        ("messages", FLASH, True, "web_search"),
        ("responses", FLASH, True, "deepseek_web_search; patchy"),
        *(("chat", PRO, either, "web_search; bridged to Responses") for either in (True, False)),
        ("responses", PRO, True, "web_search"),
        ("messages", PRO, True, "web_search"),
        ("chat", "deepseek-reasoner", False, "deepseek_web_search"),
    ],
)
def test_the_first_way_searches(post, upstream, form, model, has_functions, note):
    response = post(form, body(form, model, tools=[agents_function(form)] * has_functions))
    assert response.headers["X-Seekproxy"] == note
    assert "[search: q]" in response.text and len(upstream.requests) == 1


def test_on_responses_the_effort_is_written_out_and_the_tool_is_named(post, upstream):
    tools = [function("responses", "bash")]
    post("responses", body("responses", tools=tools, instructions="Be brief."))
    post(
        "responses", body("responses", tools=tools, reasoning={"effort": "low", "summary": "auto"})
    )
    post("responses", body("responses"))
    first, second, alone = (sent.json for sent in upstream.requests)
    assert first["reasoning"] == {"effort": "high"}
    assert first["instructions"] == f"Be brief.\n\n{second['instructions']}"
    assert "deepseek_web_search" in second["instructions"]
    assert second["reasoning"] == {"effort": "low", "summary": "auto"}
    assert "reasoning" not in alone and "instructions" not in alone


@pytest.mark.parametrize("form", FORMATS)
def test_pinned_to_deepseeks_tool_the_refused_fields_come_off(proxy, post, upstream, form):
    proxy.configure({"source": "deepseek", "search": "deepseek_web_search", "readUrls": True})
    response = post(form, body(form, tools=[agents_function(form)]))
    assert response.headers["X-Seekproxy"] == "deepseek_web_search; patchy"
    (sent,) = upstream.requests
    assert sent.json["tools"][0] == function(form, "bash") and len(sent.json["tools"]) == 2


def test_under_beta_a_strict_function_stays_strict(http, upstream):
    request = body("chat", tools=[agents_function("chat")])
    assert http.post("https://api.deepseek.com/beta/chat/completions", json=request).is_success
    assert all(b'"strict":' in sent.body and sent.form == "chat" for sent in upstream.requests)


@pytest.mark.parametrize("form", FORMATS)
def test_functions_with_thinking_off_search_where_a_way_fits(post, upstream, form):
    response = post(form, body(form, tools=[function(form, "f")], **THINKING_OFF[form]))
    skipped = "skipped; it has functions, and thinking is off"
    assert response.headers["X-Seekproxy"].startswith(skipped if form == "responses" else "web_se")
    assert [sent.status for sent in upstream.requests] == [200]


def test_an_image_in_a_tool_result_does_not_meet_deepseeks_tool(proxy, post, upstream):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    history = [
        USER,
        {"role": "assistant", "reasoning_content": ".", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": [PICTURE]},
    ]
    request = body("chat", history=history, tools=[function("chat", "f")])
    assert "[search: q]" in post("chat", request).text
    proxy.configure({"source": "deepseek", "search": "deepseek_web_search"})
    assert post("chat", request).headers["X-Seekproxy"] == "skipped; a tool result holds an image"
    assert [sent.status for sent in upstream.requests] == [200, 200]


def test_deepseek_chat_does_not_think(post, upstream):
    note = post("chat", body("chat", "deepseek-chat", temperature=0)).headers["X-Seekproxy"]
    assert note == "skipped; temperature is 0 with thinking off"
    post("chat", body("chat", "deepseek-chat", tools=[function("chat", "f")]))
    assert upstream.requests[1].json["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("base", "model", "path", "note"),
    [
        (GO, PRO, "/inference/go/anthropic/v1/messages", "web_search; bridged to Messages"),
        (ZEN, PRO, "/inference/openai/v1/responses", "web_search; bridged to Responses"),
        (
            GO,
            "deepseek-v4.1-flash",
            "/inference/go/openai/v1/chat/completions",
            "deepseek_web_search",
        ),
    ],
)
def test_zen_and_go_are_unverified(post, upstream, key, base, model, path, note):
    request = body("chat", model, tools=[agents_function("chat")])
    response = post("chat", request, f"{base}/openai/v1", headers={"x-opencode-session": "s"})
    assert response.headers["X-Seekproxy"] == f"{note}; unverified"
    (sent,) = upstream.requests
    assert (sent.path, sent.key, sent.status) == (path, key, 200)
    assert sent.form != "messages" or (sent.json["max_tokens"] and sent.headers["x-api-key"])


@pytest.mark.parametrize(
    ("source", "base", "model", "note"),
    [
        ("deepseek", "https://api.deepseek.com", FLASH, "web_search; bridged to Messages"),
        ("opencode", f"{ZEN}/openai/v1", PRO, "relay"),
        ("siliconflow", "https://api.siliconflow.cn/v1", "deepseek-ai/DeepSeek-V4-Pro", "relay"),
    ],
)
def test_named_engines_come_after_the_reliable_ways(proxy, post, source, base, model, note):
    proxy.configure({"source": source}, relay={"engines": ["free"]})
    request = body("chat", model, tools=[function("chat", "f")])
    assert post("chat", request, base).headers["X-Seekproxy"] == note
    assert post("chat", request | {"stop": ["x"]}, base).headers["X-Seekproxy"] == "relay"


def test_without_named_engines_no_query_leaves_the_provider(proxy, post, upstream):
    proxy.configure({"source": "deepseek"}, {"source": "siliconflow"})
    assert "stop" in post("chat", body("chat", stop=["x"])).headers["X-Seekproxy"]
    response = post(
        "chat", body("chat", "deepseek-ai/DeepSeek-V4-Pro"), "https://api.siliconflow.cn/v1"
    )
    assert "--engine free" in response.headers["X-Seekproxy"]
    assert not any("tools" in sent.json for sent in upstream.requests) and not upstream.web_requests


def test_a_relay_that_lacks_its_key_gives_way_and_says_so(proxy, post):
    proxy.configure({"source": "opencode"}, relay={"engines": [{"name": "exa", "apiKeyEnv": "NO"}]})
    response = post("chat", body("chat", PRO), f"{ZEN}/openai/v1")
    assert response.headers["X-Seekproxy"] == "web_search; bridged to Responses; unverified"
    assert "relay: unavailable: the relay needs NO" in proxy.log
