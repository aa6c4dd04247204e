"""A refused change costs nothing, and the client never sees it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from seekproxy.upstream.lessons import PAUSE_SECONDS, STRIKES, Lessons
from tests.sdks import FLASH, FORMATS, PATHS, PRO, Conversation, body, function
from tests.simulator import Call, Gate, Raw, Reply, Say, Think, search

GATEWAY = "https://gateway.example/v1"
NOTICE = "[search unavailable: no such tool]\n"


@pytest.fixture
def gateway(proxy, upstream):
    proxy.configure({"source": "mine", "baseUrl": "https://gateway.example"})
    upstream.refuses = lambda sent: b"web_search" in sent.body and Raw.error(400, "no such tool")
    upstream.respond = lambda sent: Reply(Think("Hm."), Say("Hello."))
    return GATEWAY


def statuses(upstream):
    return [sent.status for sent in upstream.requests]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("model", [FLASH, PRO])
@pytest.mark.parametrize("stream", [True, False])
def test_the_sdk_gets_an_answer_and_the_reason(talk, upstream, gateway, proxy, form, model, stream):
    conversation = talk(form, model=model, base=gateway)
    seen = conversation.ask(stream)
    assert (seen.thinking, seen.text) == (f"{NOTICE}Hm.", "Hello.")
    *refused, plain = upstream.requests
    assert ({sent.status for sent in refused}, plain.status, plain.form) == ({400}, 200, form)
    assert "skipped; upstream refused search: no such tool" in proxy.log
    conversation.say("Again.")
    conversation.ask(stream)
    assert b"unavailable" not in upstream.requests[-1].body


def test_a_client_that_follows_no_redirect_gets_the_answer_live(http, upstream, gateway):
    gate, content = Gate(), json.dumps(body("chat", stream=True), indent=1).encode()
    upstream.play(Reply(Say("EARLY"), edit=lambda frames: [*frames[:2], gate, *frames[2:]]))
    with http.stream("POST", f"{gateway}/chat/completions?a=1", content=content) as response:
        assert response.status_code == 200
        assert any("EARLY" in line for line in response.iter_lines())
        gate.set()
    assert (upstream.requests[-1].body, upstream.requests[-1].target[-4:]) == (content, "?a=1")
    assert all(sent.target.endswith("?a=1") for sent in upstream.requests)


@pytest.mark.parametrize(
    "refusal",
    [
        *(Raw.error(status, "ModelError") for status in (400, 401, 403, 404, 405, 422, 500, 501)),
        Raw([], 302, framing="length", headers={"Location": "https://elsewhere.example/"}),
        Raw([], framing="length"),
        Raw.error(200, "Server tool request failed"),
        Raw([b": PROCESSING\n\n", 0.05, b'data: {"error":{"message":"no","code":400}}\n\n']),
        Raw.json({"code": 500, "msg": "404 NOT_FOUND", "success": False}),
        Raw([b'{"message":', 0.05, b'"Not Found"}'], content_type="application/json"),
        Raw([b"404 page not found"], content_type="text/plain"),
        Raw([b"<html>Welcome</html>"], content_type="text/html"),
        Raw([b"\n<!doctype html>"], content_type="application/json"),
    ],
    ids=lambda raw: f"{raw.status}-{raw.content_type}",
)
def test_a_refusal_leads_to_the_next_way_and_at_last_to_the_plain_request(post, upstream, refusal):
    upstream.respond = lambda sent: Reply(search("q"), Say("Yes."))
    upstream.refuses = lambda sent: sent.form == "responses" and refusal
    response = post("chat", body("chat", PRO))
    assert response.headers["X-Seekproxy"] == "web_search; bridged to Messages"
    assert "[search: q]" in response.text

    upstream.refuses = lambda sent: sent.form != "chat" and refusal
    response = post("chat", body("chat", PRO))
    assert (response.status_code, "[search unavailable: " in response.text) == (200, True)
    assert [sent.form for sent in upstream.requests[2:]] == ["responses", "messages", "chat"]
    assert {sent.host for sent in upstream.requests} == {"api.deepseek.com"}


@pytest.mark.parametrize("status", [402, 429, 502, 503, 504])
def test_other_statuses_pass_at_once(post, upstream, status):
    upstream.play(error := Raw.error(status, "no", headers={"Retry-After": "3"}))
    response = post("chat", body("chat"))
    assert (response.status_code, response.content) == (status, error.pieces[0])
    assert response.headers["Retry-After"] == "3" and len(upstream.requests) == 1


def test_the_clients_own_mistake_reaches_it_intact_and_teaches_nothing(talk, post, upstream):
    upstream.play(Reply(Think("."), search("q"), Call("bash")))
    tools = [function("chat", "bash")]
    conversation = talk("chat", tools=tools)
    conversation.answer_calls(conversation.ask())
    mistake = Raw.error(400, "This model's maximum context length is 1048576 tokens")
    upstream.refuses = lambda sent: mistake
    for _ in range(STRIKES + 1):
        response = post("chat", body("chat", history=conversation.history, tools=tools))
        assert (response.status_code, response.content) == (400, mistake.pieces[0])
    upstream.refuses = lambda sent: None
    post("chat", body("chat", history=conversation.history, tools=tools))
    assert upstream.requests[-1].form == "messages"
    assert b"NATIVE-RESULT" in upstream.requests[-1].body


def test_a_way_that_keeps_being_refused_is_paused_for_that_key_and_shape_only(
    talk, upstream, gateway, key
):
    upstream.refuses = lambda sent: (
        b"web_search" in sent.body and sent.key == key and Raw.error(400, "no such tool")
    )
    for _ in range(STRIKES + 2):
        assert talk("responses", base=gateway).ask().thinking.startswith(NOTICE)
    assert statuses(upstream) == [400, 200] * STRIKES + [200, 200]

    assert talk("responses", base=gateway, key="sk-someone-else").ask().thinking == "Hm."
    assert b"web_search" in upstream.requests[-1].body
    talk("responses", base=gateway, tools=[function("responses", "f")]).ask()
    assert statuses(upstream)[-2:] == [400, 200]


def test_a_single_500_teaches_nothing(talk, upstream):
    upstream.play(Raw.error(500, "oops"))
    conversation = talk("chat", tools=[function("chat", "bash")])
    conversation.ask()
    conversation.say("More.")
    conversation.ask()
    assert [sent.form for sent in upstream.requests] == ["messages", "chat", "messages"]


def test_a_conversation_stays_on_the_way_that_it_fell_back_to(talk, upstream):
    upstream.play(Raw.error(400, "not today"))
    conversation = talk("chat", model=PRO)
    conversation.ask()
    conversation.say("More.")
    conversation.ask()
    talk("chat", model=PRO).ask()
    forms = [sent.form for sent in upstream.requests]
    assert forms == ["responses", "messages", "messages", "responses"]


def test_concurrent_requests_do_not_disturb_each_other(post, gateway):
    with ThreadPoolExecutor(12) as pool:
        replies = list(
            pool.map(lambda n: post("chat", body("chat", user=str(n)), gateway), range(24))
        )
    assert {(reply.status_code, NOTICE[:-1] in reply.text) for reply in replies} == {(200, True)}


def test_a_key_that_upstream_quotes_is_not_repeated(post, upstream, gateway, key):
    refusal = Raw.error(400, f"bad\r\nX: {key} 天", encoding="gzip")
    upstream.refuses = lambda sent: b"web_search" in sent.body and refusal
    response = post("chat", body("chat"), gateway)
    assert response.headers["X-Seekproxy"].endswith(r"search: bad X: [redacted] \u5929")
    assert key not in response.text


def test_a_pause_ends_and_one_more_refusal_brings_it_back():
    now = [0]
    lessons = Lessons(lambda: now[0])
    for _ in range(STRIKES):
        assert lessons.paused("case") is None
        lessons.refused("case", "why")
    assert lessons.paused("case") == "why"
    now[0] += PAUSE_SECONDS + 1
    assert lessons.paused("case") is None
    lessons.refused("case", "why")
    assert lessons.paused("case") == "why"


def test_on_a_reverse_listener_too(start_proxy, upstream, key):
    proxy = start_proxy("--mode", f"reverse:{upstream.url}", chained=False)
    proxy.configure({"source": "deepseek", "baseUrl": upstream.url})
    upstream.play(Raw.error(400, "no such tool"))
    assert Conversation("responses", key, base=proxy.url).ask().thinking == NOTICE


@pytest.mark.parametrize("form", ["responses", "messages"])
@pytest.mark.parametrize("model", [PRO, "another-vendors-model"])
def test_our_blocks_never_go_to_a_host_that_may_check_them(talk, upstream, gateway, form, model):
    upstream.refuses = lambda sent: b"[search" in sent.body and Raw.error(400, "bad signature")
    upstream.play(Reply(Think("MINE"), search("q"), Say("Yes.")))
    conversation = talk(form, model=PRO, base=gateway)
    assert "[search: q]" in conversation.ask().thinking
    conversation.say("More.")
    conversation.model = model
    conversation.ask()
    assert statuses(upstream) == [200, 200] and b"MINE" in upstream.requests[1].body


@pytest.mark.parametrize(
    ("form", "ending"),
    [("messages", "/count_tokens"), ("responses", "/input_tokens"), ("responses", "/compact")],
)
@pytest.mark.parametrize("model", [PRO, "another-vendors-model"])
def test_nor_where_a_conversation_is_only_counted_or_compacted(
    talk, http, upstream, gateway, form, ending, model
):
    upstream.refuses = lambda sent: None
    upstream.play(Reply(Think("MINE"), search("q"), Say("Yes.")), Raw.json({"input_tokens": 7}))
    conversation = talk(form, model=PRO, base=gateway)
    assert "[search: q]" in conversation.ask().thinking
    asked = body(form, f"{model}-nosearch", conversation.history)
    reply = http.post(gateway + PATHS[form] + ending, json=asked)
    sent = upstream.requests[1]
    assert (sent.json["model"], sent.json.keys()) == (model, asked.keys())
    assert b"MINE" in sent.body and b"[search" not in sent.body
    assert reply.json() == {"input_tokens": 7} and "X-Seekproxy" not in reply.headers


@pytest.mark.parametrize(
    ("form", "model"), [("chat", FLASH), ("chat", PRO), ("responses", FLASH), ("messages", FLASH)]
)
def test_a_tool_loop_whose_client_dropped_the_thinking_works(talk, upstream, form, model):
    upstream.play(Reply(Call("bash")), Reply(search("q"), Say("Yes.")))
    conversation = talk(form, model=model, tools=[function(form, "bash")])
    conversation.answer_calls(conversation.ask())
    assert conversation.ask().thinking == "[search: q]\n"
    assert statuses(upstream) == [200, 200]


@pytest.mark.parametrize(
    ("form", "model", "tool", "choice"),
    [
        ("responses", FLASH, {"type": "web_search"}, {"type": "web_search"}),
        ("responses", PRO, {"type": "web_search"}, "required"),
        ("chat", FLASH, {"type": "web_search"}, "required"),
        (
            "messages",
            PRO,
            {"type": "web_search_20250305", "name": "web_search", "max_uses": 2},
            {"type": "tool", "name": "web_search"},
        ),
        (
            "messages",
            FLASH,
            {"type": "web_search_20250305", "name": "web_search", "allowed_domains": ["a.example"]},
            {"type": "any"},
        ),
    ],
)
def test_a_forced_search_searches(post, upstream, form, model, tool, choice):
    upstream.play(Reply(search("WANTED"), Say("Yes.")))
    response = post(form, body(form, model, tools=[tool], tool_choice=choice))
    assert "WANTED" in response.text and statuses(upstream) == [200]
    assert b"Search the web before you answer." in upstream.requests[0].body
    assert form != "messages" or upstream.requests[0].json["tools"] == [tool]


def test_a_limit_reported_inside_a_200_passes_at_once(post, upstream):
    upstream.play(Raw([b'data: {"error":{"message":"slow down","code":429}}\n\n']))
    assert "slow down" in post("chat", body("chat", stream=True)).text
    assert len(upstream.requests) == 1


def test_a_plain_request_that_fails_after_its_200_teaches_nothing(post, upstream, gateway):
    upstream.respond = lambda sent: Reply(Say("Half"), ending="error")
    for _ in range(STRIKES + 1):
        post("responses", body("responses", stream=True), gateway)
    assert statuses(upstream) == [400, 200] * (STRIKES + 1)


def test_one_passing_error_does_not_keep_a_conversation_on_a_patchy_way(talk, upstream):
    upstream.play(Raw.error(401, "try again"))
    conversation = talk("chat", tools=[function("chat", "bash")])
    conversation.ask()
    conversation.say("More.")
    conversation.ask()
    assert [sent.form for sent in upstream.requests] == ["messages", "chat", "messages"]


def test_no_unsigned_thinking_goes_to_a_host_that_may_check_it(talk, upstream, gateway):
    upstream.strict, upstream.refuses = False, lambda sent: None
    upstream.play(Reply(Call("bash")))
    conversation = talk("messages", model=PRO, base=gateway, tools=[function("messages", "bash")])
    conversation.answer_calls(conversation.ask())
    conversation.ask()
    assert (
        b"thinking" not in upstream.requests[1].body and b"web_search" in upstream.requests[1].body
    )


def test_users_of_another_key_header_learn_nothing_of_each_other(proxy, upstream, gateway):
    upstream.strict = False
    upstream.refuses = lambda sent: (
        b"web_search" in sent.body
        and Raw.error(400, f"{sent.headers['x-auth-token']} may not search")
    )
    with proxy.client() as http:
        for token in ["first-users-token"] * STRIKES + ["second-users-token"]:
            headers = {"X-Auth-Token": token}
            reply = http.post(f"{gateway}/responses", json=body("responses"), headers=headers)
    assert reply.headers["X-Seekproxy"].endswith("refused search: [redacted] may not search")
    assert "users-token" not in proxy.log


def test_a_bridged_error_without_a_body_still_has_chats_form(post, upstream):
    upstream.play(Raw([], 503, framing="length"))
    response = post("chat", body("chat", PRO))
    assert response.status_code == 503 and response.json()["error"]["message"]


@pytest.mark.parametrize("pin", ["web_search", "web_search_20250305"])
def test_no_marker_is_bridged_to_a_host_that_may_check_thinking(talk, upstream, proxy, pin):
    proxy.configure({"source": "mine", "baseUrl": "https://gateway.example", "search": pin})
    upstream.play(Reply(Think("MINE"), search("q"), Say("Yes.")))
    conversation = talk("chat", model=PRO, base=GATEWAY)
    assert "[search: q]" in conversation.ask().thinking
    conversation.say("More.")
    conversation.ask()
    assert b"MINE" in upstream.requests[1].body and b"[search" not in upstream.requests[1].body


def test_a_limit_that_our_tool_lacks_is_named_as_ignored(post, upstream):
    tool = {"type": "web_search_20250305", "name": "web_search", "max_uses": 1}
    asked = body("messages", "deepseek-v4.1-flash", tools=[tool])
    reply = post("messages", asked, "https://opencode.ai/inference")
    assert reply.headers["X-Seekproxy"] == "deepseek_web_search; unverified; ignores max_uses"
