"""The proxy as a process on a machine that is short of something, or has other work for it."""

import base64
import resource
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.harness import BIN, ROOT, clean_environment, eventually, free_port
from tests.sdks import body
from tests.simulator import Gate, Reply, Say

CHAT = "https://api.deepseek.com/chat/completions"
MEGABYTE = bytes(2**20)
TWO_ADDRESSES = """
import socket
resolve = socket.getaddrinfo
def two(host, *more, **options):
    hosts = ["127.0.0.2", "127.0.0.1"] if host == "two.example" else [host]
    return [found for host in hosts for found in resolve(host, *more, **options)]
socket.getaddrinfo = two
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")


def searches(proxy):
    with proxy.client(headers={"x-api-key": "sk-a"}) as http:
        return "x-seekproxy" in http.post(CHAT, json=body("chat")).raise_for_status().headers


def connect(proxy):
    return socket.create_connection(("127.0.0.1", proxy.port), 60)


def test_a_request_as_soon_as_the_port_opens_does_not_hang(tmp_path):
    port, early = free_port(), []
    command = [BIN / "mitmdump", "-q", "-s", ROOT / "addon.py", "-p", str(port)]
    with subprocess.Popen(command, env=clean_environment(tmp_path)) as proxy:
        try:
            while len(early) < 50 and proxy.poll() is None:
                with suppress(ConnectionError):
                    early.append(socket.create_connection(("127.0.0.1", port), 20))
                    early[-1].sendall(b"GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n")
            for connection in early:
                with connection, suppress(ConnectionError):
                    assert connection.recv(12) in (b"", b"HTTP/1.1 404")
            assert proxy.poll() is None
        finally:
            proxy.terminate()


def test_a_reinstall_has_no_effect(start_proxy, tmp_path):
    script = shutil.copy(ROOT / "addon.py", tmp_path)
    (tmp_path / "other.py").touch()
    proxy = start_proxy(command=[BIN / "mitmdump", "-s", script, "-s", "other.py"])
    for name in ("addon.py", "other.py"):
        (tmp_path / name).unlink()
    eventually(lambda: "Un-loading script: other.py" in proxy.log)
    assert searches(proxy) and proxy.log.count("Removing script") == 1


@pytest.mark.parametrize("order", [1, -1])
def test_another_script_may_use_our_plain_names(start_proxy, tmp_path, order):
    for name in ("proxy", "relay", "wire"):
        (tmp_path / f"{name}.py").write_text(f"WORD = '{name}'")
    (tmp_path / "other.py").write_text(
        "import proxy, relay, wire\nprint(proxy.WORD, relay.WORD, wire.WORD)\n"
        "class Settings: pass\nclass Keys: pass\naddons = [Settings(), Keys()]"
    )
    first, second = [ROOT / "addon.py", tmp_path / "other.py"][::order]
    proxy = start_proxy(command=[BIN / "mitmdump", "-s", first, "-s", second])
    assert searches(proxy) and "proxy relay wire" in proxy.log


@linux_only
def test_requests_go_on_when_the_log_cannot_grow(start_proxy):
    proxy = start_proxy()
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (1, 1))
    before = proxy.log
    assert searches(proxy) and searches(proxy) and proxy.log == before


@linux_only
def test_more_streams_work_than_the_soft_limit_allows(start_proxy, upstream):
    limited = "sh", "-c", 'ulimit -Sn 64; exec "$@"', "sh"
    proxy = start_proxy(command=[*limited, BIN / "mitmdump", "-s", ROOT / "addon.py"])
    gate = Gate()
    upstream.respond = lambda sent: Reply(Say("Hi."), edit=lambda f: [*f[:2], gate, *f[2:]])
    with proxy.client(headers={"x-api-key": "sk-a"}) as http, ExitStack() as held:
        asked = {"method": "POST", "url": CHAT, "json": body("chat", stream=True)}
        streams = [held.enter_context(http.stream(**asked)) for _ in range(60)]
        gate.set()
        assert all(b"[DONE]" in stream.read() for stream in streams)


def test_the_summary_says_when_descriptors_ran_out(user):
    hog = """
import os, pathlib, socket, time
held = [socket.create_connection(("127.0.0.1", os.environ["HTTPS_PROXY"].split(":")[2]))
        for _ in range(57)]
log = max(pathlib.Path.home().rglob("*.log"))
while "open files" not in log.read_text():
    time.sleep(0.01)
"""
    command = "sh", "-c", 'ulimit -n 64; exec seekproxy run "$@"', "sh", sys.executable, "-c", hog
    done = subprocess.run(command, env=user, capture_output=True, text=True, timeout=60)
    assert "for want of file descriptors" in done.stderr


@linux_only
def test_an_address_that_drops_packets_is_passed_over(start_proxy, upstream, tmp_path):
    (tmp_path / "resolver.py").write_text(TWO_ADDRESSES)
    proxy = start_proxy("-s", "resolver.py", chained=False)
    # Once its queue is full, a listener drops further packets.
    with (
        socket.create_server(("127.0.0.2", upstream.port), backlog=0) as full,
        socket.create_connection(full.getsockname()),
        proxy.client() as http,
    ):
        assert http.get(f"http://two.example:{upstream.port}/").status_code == 404


@pytest.fixture
def sink():
    """Agrees to any upgrade, and answers once it has been sent as much as it expects."""

    def serve(server):
        with server.accept()[0] as client:
            head = client.recv(65536)
            sink.head, count = head.partition(b"\r\n\r\n")[0], len(head)
            if b"Upgrade" in head:
                client.sendall(
                    b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
                )
            while count < 100 * len(MEGABYTE) and (data := client.recv(2**20)):
                count += len(data)
            client.sendall(b"HTTP/1.1 204 OK\r\n\r\n")
            while client.recv(2**20):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        sink = threading.Thread(target=serve, args=[server], daemon=True)
        sink.place = f"127.0.0.1:{server.getsockname()[1]}"
        sink.start()
        yield sink


def peak_megabytes(proxy):
    with Path(f"/proc/{proxy.process.pid}/status").open() as status:
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024


@linux_only
@pytest.mark.parametrize("kind", ["tunnel", "websocket", "upload"])
def test_other_traffic_passes_in_flat_memory(start_proxy, sink, kind):
    proxy = start_proxy("--upstream-auth", "me:secret")
    before, size = peak_megabytes(proxy), 100 * len(MEGABYTE)
    upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
    head = {
        "tunnel": f"CONNECT {sink.place} HTTP/1.1",
        "websocket": f"GET http://{sink.place}/ HTTP/1.1\r\n{upgrade}",
        "upload": f"PUT http://{sink.place}/ HTTP/1.1\r\nContent-Length: {size}\r\nX-Api-Key: sk-a",
    }[kind]
    with connect(proxy) as client:
        client.sendall(f"{head}\r\nHost: {sink.place}\r\n\r\n".encode())
        if kind != "upload":
            client.recv(4096)
            # As a WebSocket reads it, this begins one binary message of that size.
            client.sendall(b"\x82\xff" + size.to_bytes(8) + bytes(4))
        for _ in range(100):
            client.sendall(MEGABYTE)
        assert b" 204 " in client.recv(4096)
    assert peak_megabytes(proxy) - before < 30
    assert base64.b64encode(b"me:secret") not in sink.head
    assert kind != "upload" or b"X-Api-Key: sk-a" in sink.head


@pytest.mark.parametrize(
    "head",
    [
        "POST /deepseek/x HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer \n{}\r\n\r\n",
        "POST /deepseek/x HTTP/1.1\r\nHost: localhost\r\nAuthorization: \n'{} \": x\r\n\r\n",
        "POST /deepseek/x?key={} x HTTP/1.1\r\n\r\n",
        "POST /deepseek/x HTTP/1.1\r\nAuthorization: Bearer {}\r\n",
    ],
    ids=["a line of its own", "a header's name", "the request line", "cut short"],
)
def test_a_key_in_a_malformed_request_is_not_kept(start_proxy, tmp_path, key, head):
    proxy = start_proxy("-v", "-w", "flows", "--flow-detail", "3")
    with connect(proxy) as client:
        client.sendall(head.format(key).encode())
        if not head.endswith("\r\n\r\n"):
            client.shutdown(socket.SHUT_WR)
        client.recv(4096)
    eventually(lambda: "client disconnect" in proxy.log)
    proxy.stop()
    assert key not in proxy.log and key.encode() not in (tmp_path / "flows").read_bytes()


def test_a_mix_of_options_that_would_leak_a_password_ends_the_start(tmp_path, upstream):
    modes = [
        f"--mode={kind}:{upstream.url}@127.0.0.1:{free_port()}" for kind in ("upstream", "reverse")
    ]
    command = [BIN / "mitmdump", "-s", ROOT / "addon.py", *modes, "--upstream-auth", "a:b"]
    done = subprocess.run(command, env=clean_environment(tmp_path), capture_output=True, timeout=40)
    assert done.returncode == 1 and b"would send the proxy's password" in done.stdout


BURST_THEN_SIGNAL = """
import asyncio, signal

def client_connected(client):
    # Each log line wakes the loop like this, so a burst of them fills its pipe.
    for _ in range(10_000):
        asyncio.get_running_loop().call_soon_threadsafe(int)
    signal.raise_signal(signal.SIGTERM)
"""


@linux_only
def test_a_stop_signal_is_not_lost_in_a_burst(start_proxy, tmp_path):
    (tmp_path / "burst.py").write_text(BURST_THEN_SIGNAL)
    proxy = start_proxy("-s", tmp_path / "burst.py")
    with socket.create_connection(("127.0.0.1", proxy.port)):
        assert proxy.process.wait(10) == 0
