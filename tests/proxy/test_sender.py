"""The connections that the sender keeps, and what the flow shows of them."""

import httpx
import psutil
import pytest
import trustme
from mitmproxy import io

from tests.harness import eventually, free_port
from tests.sdks import PRO, body
from tests.simulator import RESET, Gate, Raw, Reply, Say

CHAT = "https://api.deepseek.com/chat/completions"


def ask_anew(proxy, key, url=CHAT):
    with proxy.client(headers={"Authorization": f"Bearer {key}"}) as http:
        return http.post(url, json=body("chat"))


@pytest.mark.parametrize("chained", [True, False])
def test_a_client_that_connects_anew_finds_upstream_warm(start_proxy, upstream, key, chained):
    proxy = start_proxy(chained=chained)
    base = "https://api.deepseek.com" if chained else f"https://localhost:{upstream.tls_port}"
    proxy.configure({"source": "deepseek", "baseUrl": base})
    upstream.respond = lambda sent: Reply(Say("Yes."), headers={"Set-Cookie": "mine=1"})
    replies = [ask_anew(proxy, key, f"{base}/chat/completions") for _ in range(3)]
    assert [reply.headers["Set-Cookie"] for reply in replies] == ["mine=1"] * 3
    assert upstream.connections == 1
    assert not any("cookie" in sent.headers for sent in upstream.requests)


def test_an_address_in_a_short_form_is_reached(start_proxy, upstream, key):
    proxy, base = start_proxy(chained=False), upstream.url.replace("127.0.0.1", "127.1")
    proxy.configure({"source": "deepseek", "baseUrl": base})
    reply = ask_anew(proxy, key, f"{base}/chat/completions")
    assert reply.status_code == 200 and b"deepseek_web_search" in upstream.requests[0].body
    assert upstream.requests[0].host.startswith("127.1:")


def test_a_hang_up_at_the_ending_is_a_success_and_keeps_the_connection(
    start_proxy, upstream, key, tmp_path
):
    proxy, gate = start_proxy("-w", tmp_path / "flows"), Gate()
    upstream.play(Reply(Say("Yes."), edit=lambda frames: [*frames, gate]))
    with (
        proxy.client(headers={"x-api-key": key}) as http,
        http.stream("POST", CHAT, json=body("chat", stream=True)) as response,
    ):
        assert "data: [DONE]" in response.iter_lines()
    eventually(lambda: "200 OK" in proxy.log)
    gate.set()
    eventually(
        lambda: (
            ask_anew(proxy, key)
            and upstream.requests[-1].connection is upstream.requests[0].connection
        ),
        5,
    )
    proxy.stop()
    with (tmp_path / "flows").open("rb") as file:
        flow = next(io.FlowReader(file).stream())
    assert flow.error is None and "[DONE]" in flow.response.text


def test_a_warm_connection_that_proves_dead_is_replaced_once(start_proxy, upstream, key):
    proxy, dead = start_proxy(), Raw([RESET], status=None)
    ask_anew(proxy, key)
    upstream.play(dead)
    assert ask_anew(proxy, key).status_code == 200

    ask_anew(proxy, key)
    before = len(upstream.requests)
    upstream.respond = lambda sent: dead
    assert ask_anew(proxy, key).status_code == 502
    assert len(upstream.requests) == before + 2


def test_a_fresh_connection_that_breaks_is_not_asked_twice(start_proxy, upstream, key):
    upstream.play(Raw([RESET], status=None))
    assert ask_anew(start_proxy(), key).status_code == 502 and len(upstream.requests) == 1


def test_a_hang_up_before_the_reply_begins_cancels_upstream(http, upstream, proxy):
    upstream.play(Raw([Gate()], status=None))
    with pytest.raises(httpx.ReadTimeout):
        http.post(CHAT, json=body("chat"), timeout=0.5)
    eventually(lambda: upstream.requests[0].abandoned, seconds=5)
    assert len(upstream.requests) == 1


def test_a_host_that_refuses_the_connection_is_named(proxy, post):
    base = f"https://localhost:{free_port()}"
    proxy.configure({"source": "deepseek", "baseUrl": base})
    response = post("chat", body("chat"), base)
    assert response.status_code == 502 and "cannot connect to localhost" in response.text
    eventually(lambda: "error: no reply came from localhost" in proxy.log)


@pytest.mark.parametrize("method", ["GET", "HEAD", "DELETE"])
@pytest.mark.parametrize(
    "transport", [{"framing": "trailers"}, {"framing": "length", "encoding": "gzip"}]
)
def test_what_is_no_call_to_a_model_passes_as_it_is(http, upstream, method, transport):
    upstream.play(Raw([b"models"] * (method != "HEAD"), 201, "text/plain", **transport))
    response = http.request(method, "https://api.deepseek.com/models?a=%2F", headers={"X-A": "b"})
    assert (response.status_code, response.content) == (201, b"models" * (method != "HEAD"))
    assert response.headers.get("Content-Encoding") == transport.get("encoding")
    (sent,) = upstream.requests
    assert (sent.method, sent.target, sent.headers["x-a"]) == (method, "/models?a=%2F", "b")


def test_early_hints_do_not_hang_the_client(post, upstream):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    upstream.play(Raw([hints, b"HTTP/1.1 402 No\r\nContent-Length: 2\r\n\r\nno"], status=None))
    assert post("chat", body("chat")).text == "no"


def test_the_flow_shows_the_real_url_and_the_request_as_sent(start_proxy, upstream, key, tmp_path):
    proxy = start_proxy("-w", tmp_path / "flows")
    with proxy.client(headers={"x-api-key": key}) as http:
        http.post(CHAT, json=body("chat", PRO))
    proxy.stop()
    with (tmp_path / "flows").open("rb") as file:
        (flow,) = io.FlowReader(file).stream()
    assert flow.request.url == "https://api.deepseek.com/responses"
    assert flow.request.content == upstream.requests[0].body
    assert flow.metadata["seekproxy"]["attempts"][0]["bridged_to"] == "Responses"


def test_mitmproxys_own_addons_edit_the_real_request(start_proxy, upstream, key):
    proxy = start_proxy("--modify-body", "/~q ~d api.deepseek.com/What is new/EDITED")
    assert ask_anew(proxy, key).status_code == 200
    assert b"EDITED" in upstream.requests[0].body and b"web_search" in upstream.requests[0].body


def test_a_client_certificate_is_shown(start_proxy, upstream, key, tmp_path):
    authority = trustme.CA()
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    base = f"https://localhost:{upstream.listen_demanding(authority)}"
    for arguments, status in (((), 502), (("--set", f"client_certs={tmp_path}/me.pem"), 200)):
        proxy = start_proxy(*arguments, chained=False)
        proxy.configure({"source": "deepseek", "baseUrl": base})
        assert ask_anew(proxy, key, f"{base}/chat/completions").status_code == status


def test_the_loopback_server_serves_nobody_else(proxy, post, upstream):
    post("chat", body("chat"))
    sockets = psutil.Process(proxy.process.pid).net_connections()
    (inner,) = [s.laddr for s in sockets if s.status == "LISTEN" and s.laddr.port != proxy.port]
    assert inner.ip == "127.0.0.1"
    assert httpx.get(f"http://127.0.0.1:{inner.port}/guess", trust_env=False).status_code == 404
    assert len(upstream.requests) == 1
