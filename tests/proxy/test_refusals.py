"""A refused patch costs nothing."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from seekproxy.proxy.refusals import PAUSE_SECONDS, STRIKES, Refusals
from tests.sdks import FLASH, FORMATS, PRO, Conversation, body
from tests.simulator import Raw, Reply, Say, Think

NOTICE = "[search unavailable: no such tool]\n"


@pytest.fixture
def gateway(proxy, upstream):
    """A channel of its own for each test, since a pause outlives the test."""
    base = f"https://gateway.example/{uuid.uuid4().hex}"
    proxy.configure({"source": "mine", "baseUrl": base})
    upstream.refuses = lambda sent: b"web_search" in sent.body and Raw.error(400, "no such tool")
    upstream.respond = lambda sent: Reply(Think("Hm."), Say("Hello."))
    return base


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("model", [FLASH, PRO])
@pytest.mark.parametrize("stream", [True, False])
def test_the_sdk_gets_an_answer_and_the_reason(talk, upstream, gateway, proxy, form, model, stream):
    conversation = talk(form, model=model, base=gateway)
    seen = conversation.ask(stream)
    assert (seen.thinking, seen.text) == (f"{NOTICE}Hm.", "Hello.")
    assert [sent.status for sent in upstream.requests] == [400, 200]
    assert upstream.requests[1].form == form
    assert "skipped; upstream refused search: no such tool" in proxy.log
    conversation.say("Again.")
    conversation.ask(stream)
    assert b"unavailable" not in upstream.requests[-1].body


def test_a_client_that_follows_no_redirect_reads_why_and_succeeds_next(post, upstream, gateway):
    content = json.dumps(body("chat"), indent=1).encode()
    first = post("chat", content=content, base=gateway, params={"a": "1"})
    assert (first.status_code, first.headers["Location"]) == (307, str(first.request.url))
    assert "no such tool" in first.json()["error"]["message"]
    second = post("chat", content=content, base=gateway, params={"a": "1"})
    assert (second.status_code, upstream.requests[1].body) == (200, content)


def test_the_clients_own_mistake_reaches_it_intact_and_pauses_nothing(post, upstream, gateway):
    mistake = Raw.error(422, "your mistake")
    upstream.refuses = lambda sent: mistake
    for _ in range(STRIKES + 1):
        response = post("chat", body("chat"), gateway, follow_redirects=True)
        assert (response.status_code, response.content) == (422, mistake.pieces[0])
        assert len(response.history) == 1


@pytest.mark.parametrize("status", [401, 402, 404, 429, 500, 503])
def test_other_statuses_pass_through(post, upstream, status):
    upstream.play(error := Raw.error(status, "no", headers={"Retry-After": "3"}))
    response = post("chat", body("chat"))
    assert (response.status_code, response.content) == (status, error.pieces[0])
    assert response.headers["Retry-After"] == "3"


@pytest.mark.parametrize("status", [404, 405])
def test_a_gateway_without_responses_gets_chat(talk, upstream, gateway, status):
    upstream.refuses = lambda sent: sent.form == "responses" and Raw([], status, framing="length")
    seen = talk("chat", model=PRO, base=gateway).ask()
    assert seen.thinking == f"[search unavailable: status {status}]\nHm."


def test_a_channel_that_keeps_refusing_is_left_alone(talk, upstream, gateway):
    for _ in range(STRIKES + 2):
        assert talk("chat", base=gateway).ask().thinking.startswith(NOTICE)
    assert [sent.status for sent in upstream.requests] == [400, 200] * STRIKES + [200, 200]


def test_concurrent_requests_do_not_disturb_each_other(post, gateway):
    def ask(number):
        request = body("chat", user=str(number % 3))
        return post("chat", request, gateway, follow_redirects=True)

    with ThreadPoolExecutor(12) as pool:
        responses = list(pool.map(ask, range(24)))
    assert {response.status_code for response in responses} == {200}
    assert max(len(response.history) for response in responses) == 1


def test_a_key_that_upstream_quotes_is_not_repeated(post, upstream, gateway, key):
    upstream.refuses = lambda sent: Raw.error(400, f"bad\r\nX: {key} 天", encoding="gzip")
    response = post("chat", body("chat"), gateway)
    assert response.headers["X-Seekproxy"] == r"refused; bad X: [redacted] \u5929"
    assert key not in response.text


def test_a_pause_ends_and_one_more_refusal_brings_it_back():
    now = [0]
    refusals = Refusals(lambda: now[0])

    def refuse():
        refusals.refused("request", "why")
        refusals.retried("request", "route", worked=True)

    for _ in range(STRIKES):
        assert refusals.paused("route") is None
        refuse()
    assert refusals.paused("route") == "why"
    now[0] += PAUSE_SECONDS + 1
    assert refusals.paused("route") is None
    refuse()
    assert refusals.paused("route") == "why"


def test_a_home_page_for_responses_counts_as_a_refusal(talk, upstream, gateway):
    page = Raw([b"<html>Welcome</html>"], content_type="text/html")
    upstream.refuses = lambda sent: sent.form == "responses" and page
    assert "unavailable: a web page" in talk("chat", model=PRO, base=gateway).ask().thinking


def test_on_a_reverse_listener_the_retry_comes_back_to_us(start_proxy, upstream, key):
    proxy = start_proxy("--mode", f"reverse:{upstream.url}", chained=False)
    proxy.configure({"source": "deepseek", "baseUrl": upstream.url})
    upstream.play(Raw.error(400, "no such tool"))
    assert Conversation("chat", key, base=proxy.url).ask().thinking == NOTICE
