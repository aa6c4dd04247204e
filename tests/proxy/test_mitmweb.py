"""What a person does to a flow in mitmweb, and what can be seen of its keys meanwhile."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.harness import eventually
from tests.sdks import FLASH, PRO, body
from tests.simulator import Gate, Raw, Reply, Say, search

URL = "https://api.deepseek.com/chat/completions"
URL_KEY = "url-key-0123456789"
SHOWN_URL = f"{URL}?key=[redacted]"


@pytest.fixture
def ask(web, key):
    """Starts a request with a key in a header, the URL and the prompt, and gives its future."""

    def start(filler="", timeout=30, **more):
        history = [{"role": "user", "content": f"env says {key} and {URL_KEY}{filler}"}]
        request = body("chat", history=history, stream=True, **more)
        return threads.submit(client.post, f"{URL}?key={URL_KEY}", json=request, timeout=timeout)

    headers = {"Authorization": f"Bearer {key}"}
    with ThreadPoolExecutor() as threads, web.client(headers=headers) as client:
        yield start


@pytest.fixture
def intercepted(web, ask):
    def start(**options):
        web.call("PUT", "/options", {"intercept": "~q"})
        reply = ask(**options)
        return web.flow(lambda flow: flow["intercepted"]), reply

    return start


def url_of(flow):
    return "{scheme}://{host}{path}".format(**flow["request"])


def act(web, flow, *actions):
    for action in actions:
        web.call("POST", f"/flows/{flow['id']}/{action}")


def edit(web, flow, **request):
    web.call("PUT", f"/flows/{flow['id']}", {"request": request})


def edit_everything(web, flow):
    content = web.body(flow, "request").decode().replace("env says", "edited")
    headers = [*flow["request"]["headers"], ["X-Edited", "yes"]]
    path = flow["request"]["path"].replace("?", "?edited=yes&")
    edit(web, flow, headers=headers, path=path, content=content)


def assert_is_edited(request, key):
    assert request.key == key and request.headers["x-edited"] == "yes"
    assert request.target.endswith(f"?edited=yes&key={URL_KEY}")
    assert b"edited" in request.body and request.status == 200


def assert_is_original(request, key):
    assert request.key == key and "x-edited" not in request.headers
    assert request.target.endswith(f"?key={URL_KEY}")
    assert f"env says {key} and {URL_KEY}".encode() in request.body


def assert_shows_no_key(web, key):
    flow = web.flow()
    assert url_of(flow) == SHOWN_URL
    assert b"env says [redacted] and [redacted]" in web.body(flow, "request")
    shown = [
        json.dumps(flow),
        web.call("GET", "/flows/dump").text,
        web.view(flow, "request")[1],
        web.log,
    ]
    for text in shown:
        assert key not in text and URL_KEY not in text


def replay(web, flow, upstream):
    before = len(upstream.requests)
    act(web, flow, "replay")
    eventually(lambda: len(upstream.requests) > before)
    assert web.finished()["response"]["status_code"] == 200
    return upstream.requests[-1]


def test_an_edit_of_an_intercepted_flow_reaches_upstream(web, intercepted, upstream, key):
    flow, reply = intercepted()
    assert url_of(flow) == SHOWN_URL and not upstream.requests
    edit_everything(web, flow)
    act(web, flow, "resume")
    assert reply.result().headers["x-seekproxy"].startswith("deepseek_web_search")
    assert_is_edited(*upstream.requests, key)


def test_an_intercepted_flow_that_is_edited_and_reverted_has_its_keys(
    web, intercepted, upstream, key
):
    flow, reply = intercepted()
    edit_everything(web, flow)
    act(web, flow, "revert", "resume")
    assert reply.result().status_code == 200
    assert_is_original(*upstream.requests, key)
    assert_shows_no_key(web, key)


def test_keys_that_are_typed_in_are_sent_and_then_hidden(web, intercepted, upstream):
    flow, reply = intercepted()
    headers = [field for field in flow["request"]["headers"] if field[0] != "Authorization"]
    headers.append(["Authorization", "Bearer sk-typed-in-header"])
    edit(web, flow, headers=headers, path="/chat/completions?key=typed-in-the-url")
    act(web, flow, "resume")
    reply.result()
    (sent,) = upstream.requests
    assert sent.key == "sk-typed-in-header" and sent.target.endswith("?key=typed-in-the-url")
    assert "typed-in" not in json.dumps(web.finished())


def test_a_killed_flow_sends_nothing(web, intercepted, ask, upstream):
    flow, reply = intercepted(timeout=2)
    act(web, flow, "kill", "resume")
    with pytest.raises(httpx.TransportError):
        reply.result()
    web.call("PUT", "/options", {"intercept": None})
    ask(filler=" later").result()
    assert [b"later" in request.body for request in upstream.requests] == [True]


@pytest.mark.parametrize("more", [{}, {"model": PRO}], ids=["native", "bridged"])
def test_a_replay_has_the_keys(web, ask, upstream, key, more):
    ask(**more).result()
    flow = web.finished()
    assert_is_original(replay(web, flow, upstream), key)
    edit_everything(web, web.flow())
    assert_is_edited(replay(web, flow, upstream), key)
    act(web, flow, "revert")
    assert_is_original(replay(web, flow, upstream), key)


def test_a_duplicate_is_replayed_with_the_keys(web, ask, upstream, key):
    ask().result()
    original = web.finished()
    act(web, original, "duplicate")
    assert_is_original(replay(web, web.flow(), upstream), key)
    assert_shows_no_key(web, key)


def test_a_replay_to_another_path_forgets_the_first_exchange(web, ask, upstream):
    upstream.play(Reply(search("q"), Say("Yes.")), Raw.json({"data": []}))
    ask().result()
    flow = web.finished()
    edit(web, flow, method="GET", path="/models", content="")
    replay(web, flow, upstream)
    flow = web.finished()
    assert not flow["comment"] and not flow["marked"]
    assert web.view(flow, "response")[0].endswith("JSON")


@pytest.mark.parametrize("filler", ["", " x" * 2**20], ids=["small", "planned in a thread"])
def test_no_key_is_visible_at_any_moment(web, intercepted, upstream, key, filler):
    before_head, midway = Gate(), Gate()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    chunk = {"id": "c", "choices": [{"index": 0, "delta": {"content": f"You said {key}"}}]}
    ending = {"id": "c", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    first, last = (b"data: %b\n\n" % json.dumps(event).encode() for event in (chunk, ending))
    pieces = [before_head, head, first, midway, last, b"data: [DONE]\n\n"]
    upstream.play(Raw(pieces, status=None, framing="close"))
    with web.updates() as updates:
        flow, reply = intercepted(filler=filler)
        assert_shows_no_key(web, key)

        act(web, flow, "resume")
        eventually(lambda: upstream.requests)
        # For the instant in which mitmproxy calls the sender, the flow has a stand-in request.
        assert "response" not in web.flow(lambda flow: url_of(flow).startswith(URL))
        eventually(
            lambda: '"host": "api.deepseek.com"' in [u for u in updates if '"host"' in u][-1]
        )
        assert_shows_no_key(web, key)

        before_head.set()
        web.flow(lambda flow: "response" in flow)
        assert_shows_no_key(web, key)

        midway.set()
        assert key in reply.result().text
        assert b"You said [redacted]" in web.body(web.finished(), "response")
        assert_shows_no_key(web, key)
    assert_is_original(*upstream.requests, key)
    pushed = "".join(updates)
    assert "key=[redacted]" in pushed and key not in pushed and URL_KEY not in pushed


def test_no_key_is_pushed_to_the_page_where_no_model_is_asked(web, upstream, key):
    """Claude Code's request for a search, which the relay answers itself."""
    base = "https://gateway.example/v1"
    channel = {"source": "mine", "baseUrl": base, "modelIds": ["*"], "search": "relay"}
    web.configure(channel | {"formats": ["messages"]})
    history = [{"role": "user", "content": "Perform a web search for the query: tides"}]
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    with web.updates() as updates, web.client(headers={"x-api-key": key}) as client:
        client.post(
            f"{base}/messages?key={URL_KEY}", json=body("messages", FLASH, history, tools=tools)
        )
        eventually(lambda: any("1 search with relay" in update for update in updates))
    assert not upstream.requests and URL_KEY not in "".join(updates)


def test_a_proxied_search_enters_the_history(start_proxy, upstream, seekproxy, key):
    upstream.play(
        Reply(search("tide tables", found=(("Tides", "https://a.example/t"),)), Say("Hi"))
    )
    with start_proxy().client(headers={"Authorization": f"Bearer {key}"}) as client:
        client.post(URL, json=body("chat", stream=True))
    listed = eventually(lambda: seekproxy("history", "--json").stdout)
    (call,) = json.loads(listed)["calls"]
    assert call["terms"] == ["tide tables"] and call["results"][0]["url"] == "https://a.example/t"
    assert key not in listed and "What is new?" not in listed
