"""Safe defaults under plain mitmdump."""

import base64
import socket
import ssl

import httpx
import psutil
import pytest
from mitmproxy import io

from tests.conftest import SEARCH_KEY
from tests.harness import eventually
from tests.scripts import RESEARCH
from tests.sdks import FORMATS, PATHS, PRO, Conversation, body
from tests.simulator import RESET, Call, Gate, Raw, Reply, Say, search

DEEPSEEK = "https://api.deepseek.com"


def listening(proxy):
    sockets = psutil.Process(proxy.process.pid).net_connections()
    return {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"}


@pytest.mark.parametrize("form", FORMATS)
def test_the_main_job_without_an_upstream_proxy(start_proxy, upstream, key, monkeypatch, form):
    proxy, base = start_proxy(chained=False), f"https://localhost:{upstream.tls_port}"
    proxy.configure({"source": "deepseek", "baseUrl": base})
    monkeypatch.setenv("https_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.ca_file))
    upstream.play(Reply(*RESEARCH))
    assert "[search: 北京天气" in Conversation(form, key, base=base).ask().thinking
    assert listening(proxy) == {"127.0.0.1"}


def test_a_named_address_is_kept(start_proxy):
    assert listening(start_proxy("--listen-host", "127.0.0.2")) == {"127.0.0.2"}


def test_other_hosts_are_tunnelled_unread(proxy, upstream):
    with proxy.client(verify=ssl.create_default_context(cafile=upstream.ca_file)) as http:
        assert http.get("https://elsewhere.example/").status_code == 404
        assert http.get(f"https://localhost:{upstream.tls_port}/").status_code == 404
    assert [tunnel.target for tunnel in upstream.tunnels] == ["elsewhere.example:443"]


def test_an_option_decrypts_all(start_proxy):
    with start_proxy("--set", "seekproxy_decrypt_all=true").client() as http:
        assert http.get("https://elsewhere.example/").status_code == 404


def test_a_client_that_distrusts_us_gets_one_message_with_the_fix(start_proxy):
    proxy = start_proxy()
    for _ in range(2):
        with proxy.client(verify=True) as http, pytest.raises(httpx.ConnectError):
            http.get(DEEPSEEK)
    eventually(lambda: proxy.log.count("Client TLS handshake failed") == 2)
    assert proxy.log.count("NODE_EXTRA_CA_CERTS") == 1 and str(proxy.ca_file) in proxy.log


def test_the_outer_proxys_password_goes_only_to_that_proxy(start_proxy, upstream, key):
    proxy = start_proxy("--upstream-auth", "me:p@ss", DEEPSEEK_API_KEY=SEARCH_KEY)
    proxy.configure({"source": "deepseek"}, {"source": "opencode", "search": "relay"})
    with proxy.client(headers={"Authorization": f"Bearer {key}"}) as http:
        http.post(f"{proxy.url}/deepseek/chat/completions", json=body("chat"))
        http.post("https://opencode.ai/zen/v1/chat/completions", json=body("chat", PRO))
        http.get(f"{upstream.url}/direct")
    basic = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert {tunnel.headers["proxy-authorization"] for tunnel in upstream.tunnels} == {basic}
    assert [(s.key, s.headers.get("proxy-authorization")) for s in upstream.requests] == [
        (key, None)
    ] * 3


def test_planted_keys_reach_no_log_file_or_error(start_proxy, upstream, tmp_path, key):
    saved = tmp_path / "flows"
    options = "-v", "--set", f"hardump={tmp_path / 'flows.har'}", "-w", saved
    proxy = start_proxy(*options, DEEPSEEK_API_KEY=SEARCH_KEY)
    proxy.configure({"source": "deepseek"}, {"source": "opencode", "search": "relay"})
    upstream.respond_to_web = lambda sent: Raw.error(401, f"{sent.key} is wrong")
    upstream.play(
        Reply(*RESEARCH),
        Raw.error(402, f"{key} is wrong", encoding="gzip", headers={"X-Key": key}),
        Raw.error(400, f"{key} may not search"),
        Reply(search(key), Say("Fine.")),
        Reply(Call("web_search", {"query": key})),
        Reply(Say("No.")),
        Raw([b"data: {}", RESET]),
        Reply(Say(key), framing="length"),
    )
    pasted = [{"role": "user", "content": f"DEEPSEEK_API_KEY={key}"}]
    with proxy.client(headers={"Authorization": f"Bearer {key}", "x-api-key": key}) as http:
        for form in FORMATS:
            http.post(f"{DEEPSEEK}{PATHS[form]}?api_key={key}", json=body(form, history=pasted))
        http.post(
            f"https://opencode.ai/zen/v1/chat/completions?key={key}",
            json=body("chat", PRO, stream=True),
        )
        http.post(f"{DEEPSEEK}/chat/completions", json=body("chat", stream=True))
        assert key in http.post(f"{DEEPSEEK}/chat/completions", json=body("chat", PRO)).text
        http.post(f"{proxy.url}/deepseek/responses", headers={"Origin": "null"})
        http.post(f"{proxy.url}/deepseek/responses", json=body("responses"))
    proxy.stop()

    assert {sent.key for sent in upstream.requests} == {key}
    assert key in upstream.requests[0].target and key.encode() in upstream.requests[0].body
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert not any(secret.encode() in path.read_bytes() for secret in (key, SEARCH_KEY)), path
    with saved.open("rb") as file:
        first, *others = io.FlowReader(file).stream()
    assert len(others) == 7 and first.request.headers["Authorization"] == "Bearer [redacted]"
    assert first.marked and first.comment == "seekproxy: 1 search, 1 page with deepseek_web_search"
    assert "[search: 北京天气 | weather]" in first.response.text


def test_an_option_keeps_keys(start_proxy, key):
    proxy = start_proxy("--set", "seekproxy_keep_keys=true", "--flow-detail", "2")
    with proxy.client(headers={"x-api-key": key}) as http:
        http.get(DEEPSEEK)
    eventually(lambda: key in proxy.log)


def test_a_fault_in_the_modifier_is_logged_once(post, upstream, proxy):
    odd = b'data: {"choices":[7]}\n\n'
    upstream.play(Reply(*RESEARCH, edit=lambda frames: [odd, odd, *frames]))
    content = post("chat", body("chat", stream=True)).content
    assert content.startswith(odd * 2) and b"[search: " in content
    assert proxy.log.count("could not be rewritten") == 1


@pytest.mark.parametrize("form", FORMATS)
def test_a_key_that_the_model_repeats_in_pieces_is_not_saved(
    start_proxy, upstream, tmp_path, key, form
):
    proxy = start_proxy("-w", tmp_path / "flows")
    upstream.play(Reply(Say(f"Use {key} there.")))
    request = body(form, history=[{"role": "user", "content": key}], stream=True)
    with proxy.client(headers={"x-api-key": key}) as http:
        assert key[1:6] in http.post(DEEPSEEK + PATHS[form], json=request).text
    proxy.stop()
    saved = (tmp_path / "flows").read_bytes()
    assert b"Use [redacted] there." in saved and key[16:21].encode() not in saved


def test_a_request_that_is_still_waiting_at_the_end_is_saved_without_its_key(
    start_proxy, upstream, tmp_path, key
):
    proxy = start_proxy("-w", tmp_path / "flows")
    upstream.play(Raw([Gate()], status=None))
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        client.sendall(
            f"GET http://elsewhere.example/?key={key} HTTP/1.1\r\nHost: a\r\n\r\n".encode()
        )
        eventually(lambda: upstream.requests)
        proxy.stop()
    saved = (tmp_path / "flows").read_bytes()
    assert (
        key in upstream.requests[0].target
        and b"key=[redacted]" in saved
        and key.encode() not in saved
    )


@pytest.mark.parametrize("base", [DEEPSEEK, "https://gateway.example"], ids=["native", "relayed"])
@pytest.mark.parametrize("more", [{}, {"stream": True}, {"tool_choice": "none"}], ids=str)
def test_an_engines_key_in_a_prompt_or_an_answer_is_not_saved(
    start_proxy, upstream, tmp_path, key, base, more
):
    secret = "tvly-0123456789abcdef"
    proxy = start_proxy("-w", tmp_path / "flows", TAVILY_API_KEY=secret)
    mine = {"source": "mine", "baseUrl": "https://gateway.example"}
    proxy.configure(mine, {"source": "deepseek"}, relay={"engines": ["tavily"]})
    upstream.play(Reply(Say(f"Use {secret} there.")))
    request = body("responses", history=[{"role": "user", "content": f"env: {secret}"}], **more)
    with proxy.client(headers={"x-api-key": key}) as http:
        assert secret in http.post(base + PATHS["responses"], json=request).text
    proxy.stop()
    saved = (tmp_path / "flows").read_bytes()
    assert b"env: [redacted]" in saved and secret.encode() not in saved
    assert secret.encode() in upstream.requests[0].body
