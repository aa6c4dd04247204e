"""Rounds that end untidily, and calls that the relay did not offer."""

import pytest

from tests.harness import eventually
from tests.sdks import FLASH, FORMATS, body, function
from tests.simulator import RESET, Call, Gate, Raw, Reply, Say, Think, responses
from tests.simulator.web_apis import answer, result

GATEWAY = "https://gateway.example"
MINE = {"source": "mine", "baseUrl": GATEWAY}
LOOK = Call("web_search", {"query": "q"})


@pytest.fixture(autouse=True)
def gateway(proxy, upstream):
    proxy.configure(MINE, relay={"engines": ["free"]})
    upstream.honours = lambda form, body: None


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("untidy", ["reset", "left open"])
def test_a_round_ends_with_its_last_event(talk, upstream, form, untidy):
    gate = Gate()

    def edit(frames):
        return [*frames, *([0.05, RESET] if untidy == "reset" else [gate])]

    upstream.play(Reply(Think("."), LOOK, edit=edit), Reply(Say("Done."), edit=edit))
    conversation = talk(form, base=GATEWAY)
    conversation.sdk = conversation.sdk.with_options(timeout=10)
    assert conversation.ask().text == "Done."
    gate.set()


@pytest.mark.parametrize(
    ("tool", "item", "output"),
    [
        ("tool_search", {"execution": "client", "arguments": {}}, "tool_search_output"),
        ("local_shell", {"action": {"type": "exec", "command": []}}, "local_shell_call_output"),
    ],
)
@pytest.mark.parametrize("stream", [True, False])
def test_a_call_of_any_kind_to_the_client_ends_the_reply(
    post, upstream, tool, item, output, stream
):
    upstream.strict = False
    call = {"type": f"{tool}_call", "id": "c", "call_id": "call_0123456789abcdefghij", **item}
    whole = responses.whole({"model": FLASH}, [Think(".")], "stop", None)
    upstream.play(Reply(Think("."), LOOK), Raw.json({**whole, "output": [*whole["output"], call]}))
    asked = body("responses", stream=stream, tools=[{"type": tool}, function("responses", "bash")])
    reply = post("responses", asked, GATEWAY)
    assert (reply.status_code, len(upstream.requests)) == (200, 2)
    assert call["call_id"] in reply.text and "gave no answer" not in reply.text

    result = {"type": output, "call_id": call["call_id"]}
    post("responses", {**asked, "input": [*asked["input"], call, result]}, GATEWAY)
    assert upstream.requests[2].json["input"][-2:] == [call, result]
    assert b"RELAY-RESULT" in upstream.requests[2].body


@pytest.mark.parametrize("form", FORMATS)
def test_a_page_that_no_engine_can_read_is_no_call_to_the_client(proxy, talk, upstream, form):
    searxng = {"name": "searxng", "baseUrl": "https://elsewhere.example"}
    proxy.configure(MINE, relay={"engines": [searxng]})
    page = Call("open_page", {"url": "https://a.example"})
    upstream.play(Reply(Think("."), page), Reply(Say("Done.")))
    seen = talk(form, base=GATEWAY).ask()
    assert b"open_page" not in upstream.requests[0].body
    assert (seen.calls, seen.text) == ([], "Done.") and "[failed: open_page" in seen.thinking


def test_no_key_reaches_an_engine_in_a_query_or_a_url(talk, upstream, key):
    query = Call("web_search", {"query": f"Your api key: {key} is invalid"})
    page = Call("open_page", {"url": f"https://a.example/?key={key}", "query": key})
    upstream.play(Reply(Think("."), query, page), Reply(Say("Done.")))
    talk("chat", base=GATEWAY).ask()
    assert [b"[redacted]" in sent.body for sent in upstream.web_requests] == [True, True]
    assert not any(key.encode() in sent.body for sent in upstream.web_requests)


def test_the_limits_of_a_clients_page_reader_hold_for_ours(post, upstream):
    upstream.strict = False
    reader = {"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": 1}
    pages = [Call("open_page", {"url": f"https://{name}.example/p"}) for name in "abc"]
    upstream.play(Reply(Think("."), *pages), Reply(Say("Done.")))
    post(
        "messages", body("messages", tools=[{**reader, "blocked_domains": ["a.example"]}]), GATEWAY
    )
    assert [b"b.example" in sent.body for sent in upstream.web_requests] == [True]


def test_an_engine_that_cannot_keep_to_the_allowed_sites_gives_way(proxy, post, upstream):
    proxy.configure({"source": "opencode"}, relay={"engines": ["opencode", "free"]})
    upstream.respond_to_web = lambda sent: answer(
        sent, [result("https://docs.example/p")] if b"docs.example" in sent.body else None
    )
    tool = {"type": "web_search_20250305", "name": "web_search"}
    history = [{"role": "user", "content": "Perform a web search for the query: x"}]
    tools = [{**tool, "allowed_domains": ["docs.example"]}]
    asked = body("messages", "deepseek-v4.1-flash", history, tools=tools)
    assert "docs.example/p" in post("messages", asked, "https://opencode.ai/inference").text
    assert [sent.host for sent in upstream.web_requests] == ["opencode.ai", "api.tavily.com"]
    eventually(lambda: "opencode found nothing on the allowed sites" in proxy.log)


def test_a_query_that_is_not_to_be_saved_is_not_logged_from_an_error(proxy, talk, upstream):
    proxy.configure(MINE, relay={"engines": ["tavily"]}, saveSearches=False)
    upstream.respond_to_web = lambda sent: Raw.error(400, "invalid query: PRIVATE")
    upstream.play(Reply(Think("."), Call("web_search", {"query": "PRIVATE"})))
    talk("chat", base=GATEWAY).ask()
    eventually(lambda: "invalid query" in proxy.log)
    assert "PRIVATE" not in proxy.log
