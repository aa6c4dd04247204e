"""Many streams, many requests, and sizes past the limits, under a cap on memory."""

import asyncio
import itertools
import json
import re
import resource
import ssl
import sys
from contextlib import asynccontextmanager

import aiohttp
import psutil
import pytest

from seekproxy.wire.limits import MAX_FRAME, MAX_REQUEST
from tests.harness import eventually
from tests.sdks import FLASH, PATHS, PRO, body, function
from tests.simulator import Call, Gate, Raw, Reply, Say, search
from tests.simulator.server import zstd

DEEPSEEK, RELAY = "https://api.deepseek.com", "https://api.deepseek.com/relayed"
TO_MESSAGES = "https://gateway.example/v1"
ROUTES = [
    *((DEEPSEEK, form, FLASH) for form in PATHS),
    (DEEPSEEK, "chat", PRO),
    (TO_MESSAGES, "chat", PRO),
    *((RELAY, form, FLASH) for form in PATHS),
]
ENDINGS = {"chat": "data: [DONE]", "responses": "response.completed", "messages": "message_stop"}
STREAMS, REQUESTS = 1000, 10_000
MB = 2**20

PROBE = """
import asyncio
from mitmproxy import ctx, http
from seekproxy.upstream.memory import Memory

def running():
    # Full within the first thousand requests, so that its growth cannot hide a leak.
    ctx.master.addons.get("seekproxy")._knowledge.memory = Memory(max_bytes=2**19)

def request(flow):
    if flow.request.path == "/tasks":
        flow.response = http.Response.make(200, str(len(asyncio.all_tasks())))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


@pytest.fixture
def capped(start_proxy, tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))
    (tmp_path / "tasks.py").write_text(PROBE)
    proxy = start_proxy("-s", tmp_path / "tasks.py")
    proxy.configure(
        {"source": "deepseek"},
        {"source": "m", "baseUrl": TO_MESSAGES, "search": "web_search_20250305"},
        {"source": "r", "baseUrl": RELAY, "search": "relay"},
    )
    resource.prlimit(proxy.process.pid, resource.RLIMIT_DATA, (1024 * MB, 1024 * MB))
    yield proxy
    assert "Traceback" not in proxy.log


def echo(sent, **options):
    """Searches for the request's own number and answers with it, then calls a tool."""
    number = re.search(rb"Question (\d{5})", sent.body)[1].decode()
    history = sent.json.get("messages") or sent.json["input"]
    if sent.path.startswith("/relayed") and len(history) == 1:
        return Reply(Call("web_search", {"query": number}))
    return Reply(search(number), Say(number), Call("bash"), **options)


@asynccontextmanager
async def asker(proxy, key):
    trust = ssl.create_default_context(cafile=proxy.ca_file)
    connector = aiohttp.TCPConnector(limit=0, ssl=trust)
    async with aiohttp.ClientSession(connector=connector, headers={"x-api-key": key}) as session:

        async def ask(number):
            base, form, model = ROUTES[number % len(ROUTES)]
            history = [{"role": "user", "content": f"Question {number:05}"}]
            request = body(form, model, history, stream=True, tools=[function(form, "bash")])
            async with session.post(base + PATHS[form], json=request, proxy=proxy.url) as response:
                text = await response.text()
            assert f"[search: {number:05}]" in text and f'"{number:05}"' in text
            assert text.count("[search: ") == text.count(f"[search: {number:05}]")
            assert '"bash"' in text and "[failed: " not in text
            assert ENDINGS[form] in text.rstrip().rpartition("\n\n")[2]

        yield ask


def assert_each_was_sent_once(upstream, count):
    relayed = sum(ROUTES[number % len(ROUTES)][0] == RELAY for number in range(count))
    assert (len(upstream.requests), len(upstream.web_requests)) == (count + relayed, relayed)
    bridged = {(sent.host, sent.form) for sent in upstream.requests if sent.json["model"] == PRO}
    assert bridged == {("api.deepseek.com", "responses"), ("gateway.example", "messages")}


@pytest.mark.timeout(600)
def test_1000_streams_at_once_are_neither_lost_nor_mixed_up(capped, upstream, key):
    gate, held = Gate(), itertools.count(1)

    def until_all_are_open(frames):
        if next(held) == STREAMS:
            gate.set()
        return [*frames[:3], gate, *frames[3:]]

    async def run():
        async with asker(capped, key) as ask:
            await asyncio.gather(*map(ask, range(STREAMS)))

    upstream.respond = lambda sent: echo(sent, edit=until_all_are_open)
    asyncio.run(run())
    assert_each_was_sent_once(upstream, STREAMS)


@pytest.mark.timeout(600)
def test_10000_requests_leave_memory_flat_and_no_socket_or_task(capped, upstream, key):
    process = psutil.Process(capped.process.pid)
    upstream.respond = echo

    async def run(numbers):
        async with asker(capped, key) as ask:

            async def worker():
                for number in numbers:
                    await ask(number)

            await asyncio.gather(*(worker() for _ in range(8)))

    def usage():
        with capped.client() as http:
            return process.num_fds(), int(http.get("http://elsewhere.example/tasks").text)

    asyncio.run(run(iter(range(1000))))
    memory, before = process.memory_info().rss, usage()
    asyncio.run(run(iter(range(1000, REQUESTS))))
    assert_each_was_sent_once(upstream, REQUESTS)
    growth = process.memory_info().rss - memory
    print(f"memory grew by {growth / MB:.1f} MB; descriptors and tasks: {before}, {usage()}")
    # The ways of the last 4,096 conversations are remembered too.
    assert growth < 10 * MB
    eventually(lambda: all(now <= then + 16 for now, then in zip(usage(), before, strict=True)))


@pytest.mark.parametrize("kind", ["large", "inflating", "nested"])
def test_a_request_past_a_limit_goes_on_untouched(capped, upstream, key, kind):
    start = b'{"model":"deepseek-flash","messages":'
    content, headers = start + b"[" * 10**5 + b"]" * 10**5 + b"}", {"x-api-key": key}
    if kind == "large":
        content = start + b'"%b"}' % (b"x" * MAX_REQUEST)
    elif kind == "inflating":
        content = zstd.compress(b" " * 64 * MB) * 100
        headers["Content-Encoding"] = "zstd"
    upstream.strict = False
    upstream.play(Raw.json({}))
    with capped.client(headers=headers) as http:
        response = http.post(f"{DEEPSEEK}/chat/completions", content=content)
    assert upstream.requests[0].body == content
    cause = "nested too deeply" if kind == "nested" else "larger than"
    assert cause in response.headers["X-Seekproxy"]


@pytest.mark.parametrize(("base", "form", "model"), ROUTES)
@pytest.mark.parametrize("stream", [True, False])
def test_a_reply_past_the_limit_passes_unread_or_is_a_clear_error(
    capped, upstream, key, base, form, model, stream
):
    huge = [b'data: {"a":"'[0 if stream else 6 :], *[b"x" * MB] * (MAX_FRAME // MB + 1), b'"}\n\n']
    kind = "text/event-stream" if stream else "application/json"
    upstream.play(Reply(search("q"), edit=lambda rest: huge + rest * stream, content_type=kind))
    with capped.client(headers={"x-api-key": key}) as http:
        content = http.post(base + PATHS[form], json=body(form, model, stream=stream)).content
    if model == PRO:
        assert "large" in json.loads(content.removeprefix(b"data: "))["error"]["message"]
    else:
        assert content.startswith(b"".join(huge)) and "larger than 64 MB" in capped.log
        assert (b"[search: q]" in content) == (stream and base != RELAY)
