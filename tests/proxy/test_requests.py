"""What goes upstream, and what the user is told of it."""

import gzip
import json

import pytest

from tests.harness import ROOT, eventually, shared
from tests.scripts import RESEARCH
from tests.sdks import FLASH, FORMATS, PRO, THINKING_OFF, body, function
from tests.simulator import Gate, Raw, Reply, Say, search
from tests.simulator.server import zstd

NEW = {"type": "deepseek_web_search"}
USER, ASSISTANT = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "The"}


@pytest.mark.parametrize(
    ("form", "model", "tool"),
    [
        ("chat", FLASH, NEW),
        ("chat", "deepseek-v4-flash", NEW),
        ("responses", FLASH, NEW),
        ("responses", PRO, {"type": "web_search"}),
        ("messages", "deepseek-flash[1m]", NEW | {"name": "deepseek_web_search"}),
        ("messages", "claude-sonnet-5", NEW | {"name": "deepseek_web_search"}),
        ("messages", "claude-opus-5", {"type": "web_search_20250305", "name": "web_search"}),
    ],
)
def test_the_tool_that_works_is_appended_and_nothing_else_changes(
    post, upstream, proxy, key, form, model, tool
):
    functions = [function(form, "f")] * (tool["type"] != NEW["type"])
    request = {"zeta": {"n": 10**30}, **body(form, model), "tools": functions, "a": 1.5}
    response = post(form, request, headers={"X-Other": "kept"})
    (sent,) = upstream.requests
    assert list(sent.json.items()) == list((request | {"tools": [*request["tools"], tool]}).items())
    assert (sent.key, sent.headers["x-other"]) == (key, "kept")
    method = tool.get("name", tool["type"])
    assert response.headers["X-Seekproxy"] == method
    assert proxy.log.count(f"seekproxy: deepseek {model} {form}: {method}\n") == 1


@pytest.mark.parametrize(
    ("form", "more", "reason"),
    [
        ("chat", {"stop": ["\n"]}, "stop sequences"),
        ("messages", {"stop_sequences": ["x"]}, "stop sequences"),
        ("chat", {"seed": 0}, "seed"),
        ("responses", {"background": True}, "background"),
        ("chat", {"n": 2}, "n is above 1"),
        ("chat", {"tool_choice": "required"}, "tool_choice"),
        ("chat", {"tool_choice": "none"}, "tool_choice"),
        ("responses", {"tool_choice": {"type": "function", "name": "f"}}, "tool_choice"),
        ("messages", {"tool_choice": {"type": "any"}, **THINKING_OFF["messages"]}, "tool_choice"),
        ("chat", {"parallel_tool_calls": False}, "parallel"),
        (
            "messages",
            {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
            "parallel",
        ),
        *((form, {"temperature": 0, **THINKING_OFF[form]}, "temperature") for form in FORMATS),
        ("chat", {"temperature": 0.0, "reasoning_effort": "none"}, "temperature"),
        *((form, {"history": [USER, ASSISTANT]}, "prefilled") for form in FORMATS),
        ("responses", {"history": [USER, {"type": "reasoning", "summary": []}]}, "prefilled"),
        ("chat", {"response_format": {"type": "json_object"}}, "structured"),
        ("responses", {"text": {"format": {"type": "json_schema"}}}, "structured"),
        ("chat", {"logprobs": True}, "logprobs"),
        ("responses", {"top_logprobs": 2}, "top_logprobs"),
        ("chat", {"web_search_options": {"search_context_size": "low"}}, "web_search_options"),
        ("responses", {"previous_response_id": "r"}, "previous_response_id"),
        ("responses", {"conversation": "c"}, "conversation"),
        ("responses", {"history": [{"type": "item_reference", "id": "x"}, USER]}, "item_reference"),
        ("responses", {"tools": [{"type": "tool_search"}]}, "tool_search"),
        ("responses", {"tools": [{"type": "code_interpreter"}]}, "code_interpreter"),
        ("chat", {"tools": [NEW]}, "of its own"),
        ("responses", {"model": PRO, "tools": [{"type": "web_search"}]}, "of its own"),
        (
            "responses",
            {"tools": [{"type": "web_search", "filters": {"allowed_domains": ["a.example"]}}]},
            "filters",
        ),
        ("chat", {"model": PRO, "logit_bias": {"1": 5}}, "cannot carry logit_bias"),
        (
            "chat",
            {"model": PRO, "history": [USER | {"name": "Al"}]},
            "cannot carry a message's name",
        ),
    ],
)
def test_a_request_that_search_would_change_is_left_byte_for_byte(
    post, upstream, proxy, form, more, reason
):
    content = json.dumps(body(form, **more), indent=3).encode()
    response = post(form, content=content)
    assert response.status_code == 200
    assert [(sent.form, sent.body) for sent in upstream.requests] == [(form, content)]
    note = response.headers["X-Seekproxy"]
    assert note.startswith("skipped; ") and reason in note
    assert note in proxy.log


@pytest.mark.parametrize(
    ("form", "more"),
    [
        ("chat", {"stop": [], "seed": None, "n": 1, "tool_choice": "auto", "tools": None}),
        ("chat", {"logprobs": False, "top_logprobs": 0, "response_format": {"type": "text"}}),
        ("chat", {"stop": "", "parallel_tool_calls": True, "web_search_options": {}}),
        ("chat", {"temperature": 0, "reasoning_effort": "none", "thinking": {"type": "enabled"}}),
        ("responses", {"previous_response_id": None, "parallel_tool_calls": False, "input": "Hi"}),
        (
            "responses",
            {"tools": [{"type": "web_search", "user_location": {"type": "approximate"}}]},
        ),
        ("messages", {"stop_sequences": [], "tool_choice": {"type": "auto"}, "tools": []}),
    ],
)
def test_null_empty_and_default_values_are_no_reason(post, upstream, form, more):
    response = post(form, body(form, **more))
    assert response.status_code == 200
    assert [tool["type"] for tool in upstream.requests[0].json["tools"]] == [NEW["type"]]


def test_the_note_names_the_settings_that_deepseek_ignores(post):
    response = post("chat", body("chat", temperature=0.5, top_p=1, presence_penalty=1))
    note = "deepseek_web_search; ignores temperature, presence_penalty"
    assert response.headers["X-Seekproxy"] == note


def test_a_header_opts_one_request_out(post, upstream):
    response = post("chat", body("chat"), headers={"X-Seekproxy": "OFF"})
    assert response.headers["X-Seekproxy"] == "skipped; X-Seekproxy is off"
    assert upstream.requests[0].json == body("chat")
    assert "x-seekproxy" not in upstream.requests[0].headers


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("name", "model"),
    [
        (f"{FLASH}-nosearch", FLASH),
        (f"{PRO}-NoSearch[1m]", f"{PRO}[1m]"),
        ("other-nosearch", "other"),
    ],
)
def test_a_suffix_opts_a_model_out(post, upstream, proxy, form, name, model):
    content = gzip.compress(json.dumps(body(form, name)).encode())
    assert post(form, content=content, headers={"Content-Encoding": "gzip"}).status_code == 200
    assert [sent.json for sent in upstream.requests] == [body(form, model)]
    assert ("on no channel" if model == "other" else "ends in -nosearch") in proxy.log


@pytest.mark.parametrize(
    ("form", "tool"),
    [
        ("responses", {"type": "web_search"}),
        ("messages", {"type": "web_search_20250305", "name": "web_search"}),
    ],
)
def test_the_suffix_takes_out_the_clients_own_search_too(post, upstream, form, tool):
    bash = function(form, "bash")
    forced = {"type": "tool", "name": tool["name"]} if "name" in tool else tool
    for tools in ([tool, bash], [tool]):
        asked = body(form, f"{PRO}-nosearch", tools=tools, tool_choice=forced)
        assert post(form, asked).status_code == 200
    assert not any("tool_choice" in sent.json for sent in upstream.requests)
    assert [sent.json.get("tools") for sent in upstream.requests] == [[bash], None]


def test_searches_that_are_not_to_be_saved_are_not_logged(proxy, post, upstream):
    proxy.configure({"source": "deepseek"}, saveSearches=False)
    upstream.play(Reply(search("PRIVATE"), search("PRIVATE", error="timeout"), Say("Yes.")))
    assert "[search: PRIVATE]" in post("chat", body("chat")).text
    eventually(lambda: "[search]" in proxy.log and "[failed]" in proxy.log)
    assert "PRIVATE" not in proxy.log


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("names", [(), ("search", "deepseek_web_search")])
def test_patching_twice_equals_patching_once(proxy, post, upstream, form, names):
    proxy.configure({"source": "deepseek", "readUrls": True, "search": "deepseek_web_search"})
    post(form, body(form, tools=[function(form, name) for name in names]))
    assert post(form, content=upstream.requests[0].body).status_code == 200
    once, twice = upstream.requests
    assert twice.body == once.body
    added = [tool["type"] for tool in once.json["tools"][len(names) :]]
    assert added == [NEW["type"]] + ["deepseek_read_url"] * (not names)


@pytest.mark.parametrize(
    ("encoding", "compress"), [("zstd", zstd.compress), ("gzip", gzip.compress)]
)
def test_a_compressed_request_is_patched_like_any_other(post, upstream, encoding, compress):
    content = compress(json.dumps(body("chat")).encode())
    post("chat", content=content, headers={"Content-Encoding": encoding})
    assert upstream.requests[0].json == body("chat", tools=[NEW])
    assert "content-encoding" not in upstream.requests[0].headers


@pytest.mark.parametrize(("form", "model"), [*((form, FLASH) for form in FORMATS), ("chat", PRO)])
def test_half_an_emoji_passes_as_it_came(post, upstream, form, model):
    request = body(form, model, [{"role": "user", "content": "cut \ud83d"}])
    response = post(form, content=json.dumps(request))
    assert "web_search" in response.headers["X-Seekproxy"]
    assert rb"cut \ud83d" in upstream.requests[0].body


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b"[]", b"{}", b'{"model":5}', b'{"model":"deepseek-flash","tools":[1]}', b"\xff"],
)
def test_a_request_that_cannot_be_read_goes_on_untouched(post, upstream, content):
    response = post("chat", content=content)
    assert [sent.body for sent in upstream.requests] == [content]
    assert response.headers["X-Seekproxy"].startswith("skipped; the request could not be read")


@pytest.mark.parametrize(
    ("url", "model"),
    [
        ("https://api.deepseek.com/chat/completions", "another-model"),
        ("https://api.deepseek.com/anthropic/v1/messages/count_tokens", FLASH),
        ("https://opencode.ai/inference/openai/v10/chat/completions", "deepseek-v4-pro"),
        ("http://api.deepseek.com/chat/completions", FLASH),
    ],
)
def test_all_else_passes_untouched_and_streams(http, upstream, url, model):
    gate = Gate()
    upstream.play(Raw([b"first", gate, b"last"]))
    with http.stream("POST", url, json=body("chat", model)) as response:
        pieces = response.iter_raw()
        assert next(pieces) == b"first"
        gate.set()
        assert b"".join(pieces) == b"last"
    note = response.headers.get("X-Seekproxy")
    assert note.endswith("on no channel") if "https" in url and "count" not in url else not note
    assert upstream.requests[0].json == body("chat", model)


def test_a_host_header_does_not_make_a_request_ours(proxy, post, upstream):
    proxy.configure({"source": "deepseek", "baseUrl": "http://gateway.example"})
    post("chat", body("chat"), "http://elsewhere.example", headers={"Host": "gateway.example"})
    assert "tools" not in upstream.requests[0].json


def test_an_edit_takes_effect_at_once_and_a_broken_one_keeps_the_last_good_table(proxy, post):
    def note():
        return post("chat", body("chat")).headers["X-Seekproxy"]

    assert note() == "deepseek_web_search"
    proxy.configure({"source": "deepseek", "search": "off"})
    assert note() == "skipped; search is off for this channel"
    proxy.config.write_text('{"channels": [\n{]}')
    assert note() == "skipped; search is off for this channel"
    assert "leaves out: opencode, opencode-go" in proxy.log
    assert f"{proxy.config}: line 2, column 2" in proxy.log


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_request_that_mitmproxy_streamed_away_says_so(start_proxy, upstream, key, is_chunked):
    proxy = start_proxy("--set", "stream_large_bodies=10")
    url, content = "https://api.deepseek.com/chat/completions", json.dumps(body("chat")).encode()
    with proxy.client(headers={"x-api-key": key}, params={"key": key}) as http:
        response = http.post(url, content=iter([content]) if is_chunked else content)
    assert (response.status_code, upstream.requests[0].key) == (200, key)
    assert upstream.requests[0].target.endswith(f"?key={key}")
    assert "stream_large_bodies" in response.headers["X-Seekproxy"]


@pytest.mark.parametrize(
    "path", [p for p in shared("client-requests/*.json") if p.id != "urls.json"]
)
def test_what_real_clients_send_is_accepted_and_searches(http, upstream, proxy, path):
    url = json.loads((ROOT.parent / "shared/client-requests/urls.json").read_text())[path.name]
    upstream.play(Reply(*RESEARCH))
    options = {"headers": {"x-opencode-session": "s"}}
    response = http.post(url, content=path.read_bytes(), **options)
    assert [sent.status for sent in upstream.requests] == [200], response.text
    expected = {
        "aisdk-openai-responses-turn2.json": "item_reference",
        "claudecode-anthropic-websearch-subrequest.json": "of its own",
        "opencode-zen-responses-title.json": "is on no channel",
    }.get(path.name, ": [search: 北京天气" if "api.deepseek.com" in url else "; unverified")
    eventually(lambda: expected in proxy.log)
