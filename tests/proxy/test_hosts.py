"""The known sources that are off until the config names them."""

import json
import ssl

import pytest

from tests.harness import shared
from tests.sdks import body, function
from tests.simulator import Call, Raw, Reply, Say, Think, search

OPENROUTER = "https://openrouter.ai/api/v1"
WORKSPACE = "https://w1.cn-beijing.maas.aliyuncs.com/compatible-mode/v1"
MODEL = "deepseek/deepseek-v4-pro"


def thinking_by_key(response):
    chunks = [json.loads(line[6:]) for line in response.text.splitlines() if line[:7] == "data: {"]
    deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
    texts = {k: "".join(d.get(k) or "" for d in deltas) for k in ("reasoning", "reasoning_content")}
    return {key: text for key, text in texts.items() if text}


@pytest.mark.parametrize("base", [OPENROUTER, WORKSPACE])
def test_they_are_not_even_decrypted_by_default(proxy, upstream, key, base):
    with proxy.client(verify=ssl.create_default_context(cafile=upstream.ca_file)) as http:
        http.post(f"{base}/chat/completions", json=body("chat", MODEL), headers={"x-api-key": key})
    assert upstream.requests[0].json == body("chat", MODEL)


def test_a_workspace_host_matches_by_pattern_and_no_client_is_imitated(proxy, post, upstream):
    proxy.configure({"source": "alibaba"})
    upstream.play(Reply(search("q"), Say("Yes.")))
    response = post("chat", body("chat", "deepseek-v4-pro-0813"), WORKSPACE)
    assert "[search: q]" in response.text
    assert upstream.requests[0].path == "/compatible-mode/v1/responses"
    request = body("messages", "deepseek-v4-pro")
    post("messages", request, WORKSPACE.replace("compatible-mode/v1", "apps"))
    assert upstream.requests[1].json == request


def test_openrouters_own_items_become_markers_in_its_own_thinking_field(proxy, post, upstream):
    def as_openrouter(frames):
        return [f.replace(b'"web_search_call"', b'"openrouter:web_search"') for f in frames]

    proxy.configure({"source": "openrouter"})
    upstream.play(Reply(Think("Hm."), search("q"), Say("Yes."), edit=as_openrouter))
    response = post("chat", body("chat", MODEL, stream=True), OPENROUTER)
    assert thinking_by_key(response) == {"reasoning": "Hm.\n[search: q]\n"}


def test_markers_follow_the_field_that_an_unknown_host_uses(proxy, post, upstream):
    def as_ollama(frames):
        return [frame.replace(b"reasoning_content", b"reasoning") for frame in frames]

    proxy.configure({"source": "mine", "baseUrl": "https://gateway.example", "search": "relay"})
    upstream.play(Reply(Think("Hm."), Call("web_search", {"query": "q"}), edit=as_ollama))
    response = post("chat", body("chat", stream=True), "https://gateway.example")
    assert list(thinking_by_key(response)) == ["reasoning"] and "[search: q]" in response.text
    assert upstream.requests[1].json["messages"][1]["reasoning"] == "Hm."


def test_a_search_that_shows_only_its_results_is_still_marked(proxy, post, upstream):
    def results_first(frames):
        note = {"type": "url_citation", "url_citation": {"url": "https://a.example", "title": "T"}}
        chunk = json.loads(frames[0][6:])
        chunk["choices"][0]["delta"]["annotations"] = [note]
        return [b"data: %b\n\n" % json.dumps(chunk).encode(), *frames[1:]]

    proxy.configure({"source": "openrouter"})
    upstream.strict = False
    upstream.play(Reply(Say("Yes."), edit=results_first))
    response = post(
        "chat", body("chat", MODEL, stream=True, provider={"sort": "price"}), OPENROUTER
    )
    assert response.headers["X-Seekproxy"] == "openrouter:web_search; unverified"
    assert thinking_by_key(response) == {"reasoning": "[search]\n[source: T | https://a.example]\n"}


@pytest.mark.parametrize("path", shared("samples/openrouter-chat-search.sse"))
def test_openrouters_recorded_search(proxy, post, upstream, path):
    proxy.configure({"source": "openrouter"})
    upstream.strict = False
    upstream.play(Raw([path.read_bytes()]))
    response = post(
        "chat", body("chat", MODEL, stream=True, provider={"sort": "price"}), OPENROUTER
    )
    assert thinking_by_key(response)["reasoning"].startswith("[search]\n[source: ")
    assert response.text.rstrip().endswith("[DONE]")


def test_a_result_that_names_no_call_answers_the_open_one(talk, upstream):
    def without_ids(frames):
        return [frame.replace(b'"tool_use_id"', b'"other"') for frame in frames]

    upstream.play(Reply(search("q", error="unavailable"), Say("No."), edit=without_ids))
    assert talk("messages").ask().thinking == "[search: q]\n[failed: search q (unavailable)]\n"


def test_no_fallback_adds_a_fee_on_a_host_that_the_user_has_not_named(proxy, post, upstream):
    proxy.configure({"source": "router", "baseUrl": OPENROUTER})
    upstream.refuses = lambda sent: b"deepseek_web_search" in sent.body and Raw.error(400, "no")
    post("chat", body("chat", "deepseek/deepseek-v4.1-flash"), OPENROUTER)
    assert [sent.form for sent in upstream.requests] == ["chat", "chat"]


@pytest.mark.parametrize(
    ("source", "form", "tool"),
    [
        (
            "openrouter",
            "responses",
            {"type": "openrouter:web_search", "parameters": {"max_uses": 1}},
        ),
        ("mine", "messages", {"type": "web_search_20250305", "name": "web_search"}),
    ],
)
def test_an_agents_own_search_tool_is_neither_doubled_nor_swapped(
    proxy, post, upstream, source, form, tool
):
    base = OPENROUTER if source == "openrouter" else "https://gateway.example"
    proxy.configure({"source": source, "baseUrl": base})
    request = body(form, "deepseek-v4.1-flash", tools=[function(form, "f"), tool])
    post(form, request, base)
    assert [sent.json for sent in upstream.requests] == [request]
