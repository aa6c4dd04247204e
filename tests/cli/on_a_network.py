"""Clients that are not on loopback. `test_another_machine.py` runs these."""

import re
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from tests.cli.launching import ASK
from tests.harness import BIN, ROOT, eventually, free_port
from tests.sdks import body

ADDRESS = "10.9.9.9"
TOKEN = "a-token-of-the-users"
CHAT = "/chat/completions"
SAY_IF_TRUSTED = """
from mitmproxy import http
from seekproxy.proxy.access import is_trusted

def request(flow):
    if flow.request.path.endswith("/trusted") and not flow.response:
        flow.response = http.Response.make(200, str(is_trusted(flow.client_conn)))
"""


@pytest.fixture
def start(user, tmp_path):
    (tmp_path / "trusted.py").write_text(SAY_IF_TRUSTED)

    @contextmanager
    def start(program, *arguments, **variables):
        port, said, log = free_port(), tmp_path.with_suffix(".said"), tmp_path / "log"
        command = [BIN / program, *arguments, "-p", str(port), "--set", "scripts=trusted.py"]
        with said.open("w") as stderr, log.open("w") as stdout:
            process = subprocess.Popen(
                command, env=user | variables, cwd=tmp_path, stdout=stdout, stderr=stderr
            )
        try:
            eventually(lambda: "seekproxy: channels" in log.read_text())
            eventually((tmp_path / ".mitmproxy/mitmproxy-dhparam.pem").exists)
            eventually(lambda: program != "seekproxy" or "base URL:" in said.read_text())
            yield f"{ADDRESS}:{port}", said.read_text()
        finally:
            process.terminate()
            process.wait()

    return start


@pytest.fixture
def ask(tmp_path, key):
    def ask(url, proxy=None, **headers):
        trust = ssl.create_default_context(cafile=tmp_path / ".mitmproxy/mitmproxy-ca-cert.pem")
        with httpx.Client(proxy=proxy, verify=trust, trust_env=False) as http:
            return http.post(url, json=body("chat"), headers={"x-api-key": key, **headers})

    return ask


@pytest.mark.parametrize("how", [("--host", "0.0.0.0"), ("--set", f"mode=regular@{ADDRESS}:8123")])
def test_serve_makes_a_token_and_needs_it_in_every_use(start, ask, upstream, tmp_path, how):
    with start("seekproxy", "serve", *how) as (_, said):
        port, token = re.search(r"base URL: http://\S+:(\d+)/([^/]+)/", said).groups()
        place = f"{ADDRESS}:{port}"
        for proxy in (f"http://{place}", f"http://seekproxy:wrong@{place}"):
            with pytest.raises(httpx.ProxyError, match="407"):
                ask(f"https://api.deepseek.com{CHAT}", proxy)
            assert ask(f"{upstream.url}{CHAT}", proxy).status_code == 407
        for prefix in ("", f"/{token[:-1]}"):
            refused = ask(f"http://{place}{prefix}/deepseek{CHAT}")
            assert refused.status_code == 401 and "/TOKEN/<source>" in refused.text
        assert upstream.requests == upstream.tunnels == []
        assert ask(f"{upstream.url}{CHAT}", f"http://any:{token}@{place}").status_code == 200
    assert token[:-1] not in (tmp_path / "log").read_text()


def test_the_token_lets_a_client_in_and_goes_nowhere(start, ask, upstream, tmp_path):
    kept = "--set", "save_stream_file=flows", "--set", "flow_detail=4", "--set", "hardump=har"
    serve = "seekproxy", "serve", "--host", "0.0.0.0", "--set", "seekproxy_keep_keys=true", *kept
    with start(*serve, SEEKPROXY_TOKEN=TOKEN) as (place, said):
        base, proxy = f"http://{place}/{TOKEN}/deepseek", f"http://{TOKEN}@{place}"
        local = place.replace(ADDRESS, "127.0.0.1")
        for response in (
            ask(base + CHAT, Host="nas.example", Origin="https://chat.example"),
            ask(f"https://api.deepseek.com{CHAT}", proxy),
            ask(f"http://{place}/deepseek{CHAT}", proxy),
            ask(f"http://{local}/deepseek{CHAT}"),
        ):
            assert response.status_code == 200 and "x-seekproxy" in response.headers
        assert ask(f"{base}/trusted").text == "True"
        as_a_key = ask(base + CHAT, Authorization=f"Bearer {TOKEN}")
        assert as_a_key.status_code == 400 and "no API key" in as_a_key.text
    assert len(upstream.requests) == 4
    assert TOKEN not in said + repr(upstream.requests)
    assert not any("proxy-authorization" in r.headers for r in upstream.requests + upstream.tunnels)
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert TOKEN.encode() not in path.read_bytes(), path


def test_env_leads_another_machine_in(start, user, tmp_path):
    with start("seekproxy", "serve", "--host", ADDRESS, "--token", TOKEN) as (place, _):
        ca = tmp_path / ".mitmproxy/mitmproxy-ca-cert.pem"
        flags = f"--host {ADDRESS} -p {place.partition(':')[2]} --ca {ca}"
        script = f'eval "$(seekproxy env {flags})"; "$0" -c "$1"'
        there = user | {"HOME": str(tmp_path / "there"), "SEEKPROXY_TOKEN": TOKEN}
        subprocess.run(["sh", "-c", script, sys.executable, ASK], env=there, check=True)


def test_plain_mitmdump_trusts_only_loopback_unless_it_has_a_password(start, ask):
    mitmdump = "mitmdump", "--set", f"scripts={ROOT / 'addon.py'}", "--listen-host", "0.0.0.0"
    with start(*mitmdump) as (place, _):
        local = place.replace(ADDRESS, "127.0.0.2")
        assert ask(f"http://{local}/deepseek/trusted").text == "True"
        assert ask(f"http://{place}/deepseek/trusted").text == "False"
        # Tunnelled back to the proxy, a request arrives from loopback.
        assert tunnelled_twice(place, local).endswith(b"False")
    with start(*mitmdump, "--proxyauth", "me:secret") as (place, _):
        assert ask("http://a.example/trusted", f"http://me:secret@{place}").text == "True"


def tunnelled_twice(place, local):
    host, port = place.split(":")
    with socket.create_connection((host, int(port)), 20) as tunnel:
        tunnel.sendall(f"CONNECT {local} HTTP/1.1\r\n\r\n".encode())
        assert b" 200 " in tunnel.recv(4096)
        # A method with a hyphen makes the first hop take the bytes for raw TCP.
        tunnel.sendall(b"M-X http://a.example/trusted HTTP/1.0\r\n\r\n")
        return tunnel.makefile("rb").read()
