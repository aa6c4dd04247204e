"""A SOCKS proxy is chained to, and the tool gets variables that it can parse."""

import json
import select
import socket
import socketserver
import struct
import threading

import pytest

from tests.cli.launching import ASK, SHOW_ENVIRONMENT, python
from tests.harness import free_port

GET = "import httpx; print(*(httpx.get(url).status_code for url in {!r}))"


@pytest.fixture
def socks(upstream, user):
    """SOCKS5 with a password. Whatever name it is given, it leads to the simulator."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def read(self, count=None):
            return self.request.recv(
                self.read(1)[0] if count is None else count, socket.MSG_WAITALL
            )

        def handle(self):
            assert self.read(1) == b"\x05" and 2 in self.read()
            self.request.sendall(b"\x05\x02")
            if (self.read(1), self.read(), self.read()) != (b"\x01", b"me", b"p@ss-word"):
                self.request.sendall(b"\x01\x01")
                return
            self.request.sendall(b"\x01\x00")
            assert self.read(4) == b"\x05\x01\x00\x03", "names are for the proxy to resolve"
            host, (port,) = self.read().decode(), struct.unpack(">H", self.read(2))
            asked.append(f"{host}:{port}")
            far = upstream.tls_port if port == 443 else upstream.port
            with socket.create_connection(("127.0.0.1", far)) as server:
                self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
                other = {server: self.request, self.request: server}
                while data := (side := select.select(other, [], [])[0][0]).recv(65536):
                    other[side].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        del user["HTTPS_PROXY"], user["HTTP_PROXY"]
        yield f"me:p%40ss-word@127.0.0.1:{server.server_address[1]}", asked
        server.shutdown()


@pytest.mark.parametrize("scheme", ["socks5", "SOCKS5H", "socks"])
def test_a_socks_proxy_carries_everything(seekproxy, socks, upstream, tmp_path, scheme):
    place, asked = socks
    others = "https://elsewhere.example/", "http://elsewhere.example/a?b", "http://gateway.example"
    done = seekproxy(*python(ASK + GET.format(others)), ALL_PROXY=f"{scheme}://{place}")
    assert done.stdout.endswith("404 404 404\n") and "2 requests" in done.stderr
    hosts = "api.deepseek.com:443 elsewhere.example:443 elsewhere.example:80 gateway.example:80"
    assert set(asked) == set(hosts.split())
    assert [sent.target for sent in upstream.requests[-2:]] == ["/a?b", "/"]
    assert "ss-word" not in done.stderr + next(tmp_path.rglob("*.log")).read_text()


def test_a_socks_proxy_that_fails_is_named(seekproxy, socks, tmp_path):
    for place in (socks[0].replace("me:", "you:"), f"127.0.0.1:{free_port()}"):
        tool = python(GET.format(["http://elsewhere.example/"]))
        done = seekproxy(*tool, ALL_PROXY=f"socks5://{place}")
        assert done.stdout == "502\n"
        assert f"the SOCKS proxy at {place.rpartition('@')[2]} failed" in done.stderr


def test_no_proxy_has_only_what_every_client_can_parse(seekproxy):
    awkward = "[::1],[fd00::1]:8080,fd00::/8,<local>,10.0.0.0/8,*.corp.example,corp:81"
    seen = json.loads(seekproxy("run", *SHOW_ENVIRONMENT, NO_PROXY=awkward).stdout)
    assert seen["NO_PROXY"] == "::1,10.0.0.0/8,*.corp.example,corp:81,localhost,127.0.0.1"
    assert seekproxy(*python(ASK), NO_PROXY=awkward).returncode == 0


def test_plain_http_keeps_a_proxy_of_its_own(seekproxy, user):
    del user["HTTP_PROXY"]
    seen = json.loads(seekproxy("run", *SHOW_ENVIRONMENT, ALL_PROXY="socks5://127.0.0.1:1").stdout)
    assert seen["ALL_PROXY"] == "socks5://127.0.0.1:1" and "HTTP_PROXY" not in seen
