"""The proxy's own port as a base URL."""

import httpx
import pytest

from tests.scripts import RESEARCH
from tests.sdks import FORMATS, body
from tests.simulator import Raw, Reply

ELSEWHERE = {"source": "deepseek", "baseUrl": "https://gateway.example/v1"}


@pytest.fixture
def direct(proxy, key):
    with httpx.Client(base_url=proxy.url, trust_env=False, headers={"x-api-key": key}) as client:
        yield client


@pytest.mark.parametrize("form", FORMATS)
def test_an_sdk_searches_without_a_certificate(talk, proxy, upstream, key, monkeypatch, form):
    monkeypatch.delenv("SSL_CERT_FILE")
    upstream.play(Reply(*RESEARCH))
    assert "[search: 北京天气" in talk(form, base=f"{proxy.url}/deepseek").ask().thinking
    assert (upstream.requests[0].host, upstream.requests[0].key) == ("api.deepseek.com", key)


@pytest.mark.parametrize(
    ("channel", "path", "url"),
    [
        (ELSEWHERE, "/DeepSeek/models?a=1", "gateway.example/v1/models?a=1"),
        (ELSEWHERE, "/deepseek/v1/models", "gateway.example/v1/models"),
        (ELSEWHERE, "/deepseek//models", "gateway.example/v1/models"),
        ({"source": "opencode"}, "/opencode/zen/v1/models", "opencode.ai/zen/v1/models"),
    ],
)
def test_the_rest_of_the_path_goes_under_the_base(proxy, direct, upstream, channel, path, url):
    proxy.configure(channel)
    direct.get(path)
    assert [sent.host + sent.target for sent in upstream.requests] == [url]


def test_it_works_for_a_client_that_also_uses_us_as_its_proxy(proxy, post, upstream):
    assert post("chat", body("chat"), f"{proxy.url}/deepseek").status_code == 200
    assert upstream.requests[0].host == "api.deepseek.com"


def test_a_refusal_stays_inside_the_proxy(direct, upstream):
    upstream.play(Raw.error(400, "no"))
    response = direct.post("/deepseek/chat/completions", json=body("chat"))
    assert (response.status_code, len(upstream.requests)) == (200, 2)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost.elsewhere.example"},
        {"Origin": "chrome-extension://abc"},
        {"Origin": "http://["},
        {"Host": "host.docker.internal.elsewhere.example"},
        {"Host": "elsewhere.example"},
        {"Host": "elsewhere.example:8080", "Origin": "http://elsewhere.example:8080"},
    ],
)
def test_a_foreign_origin_or_host_gets_403(direct, upstream, headers):
    response = direct.post("/deepseek/chat/completions", json=body("chat"), headers=headers)
    assert (response.status_code, upstream.requests) == (403, [])
    name, value = next(iter(headers.items()))
    message = response.json()["error"]["message"]
    assert f"the {name} {value} " in message and "SEEKPROXY_TOKEN" in message
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "host.docker.internal:8080"},
        {"Host": "Host.Containers.Internal"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "http://[::1]:3000"},
        {"Origin": "https://tauri.localhost"},
        {"Origin": "tauri://localhost"},
        {"Origin": "app://obsidian.md"},
        {"Origin": "file://"},
    ],
)
def test_a_local_app_gets_in_and_may_read_the_reply(direct, upstream, headers):
    upstream.play(Reply(*RESEARCH))
    response = direct.post("/deepseek/chat/completions", json=body("chat"), headers=headers)
    assert "[search: " in response.text
    assert response.headers.get("access-control-allow-origin") == headers.get("Origin")


def test_a_preflight_is_answered_for_a_local_app_only(direct, upstream):
    def preflight(origin):
        asked = {"Method": "POST", "Headers": "authorization"}
        headers = {f"Access-Control-Request-{name}": value for name, value in asked.items()}
        return direct.options("/deepseek/chat/completions", headers={"Origin": origin, **headers})

    allowed = preflight("http://localhost:3000").raise_for_status().headers
    assert allowed["access-control-allow-origin"] == "http://localhost:3000"
    assert allowed["access-control-allow-headers"] == "authorization"
    assert (preflight("https://elsewhere.example").status_code, upstream.requests) == (403, [])


@pytest.mark.parametrize(
    "channels",
    [
        None,
        [ELSEWHERE, {"source": "deepseek"}],
        [{"Source": "deepseek", "baseUrl": "gateway.example"}, {"source": "deepseek"}],
        [{"source": "deepseek", "url": "https://gateway.example"}],
    ],
    ids=["broken file", "two bases", "entry left out", "misspelt baseUrl"],
)
def test_a_target_in_doubt_gets_nothing(proxy, direct, upstream, channels):
    proxy.configure(*channels) if channels else proxy.config.write_text("{")
    response = direct.post("/deepseek/chat/completions", json=body("chat"))
    assert (response.status_code, upstream.requests) == (503, [])
    assert "in doubt" in response.json()["error"]["message"]


def test_an_unknown_source_is_told_the_known_ones(direct):
    response = direct.get("/v1/models")
    assert response.status_code == 404 and "/opencode-go" in response.text


def test_a_doubled_v1_counts_once_anywhere_in_the_path(direct, upstream):
    direct.get("/deepseek/anthropic/v1/v1/models?next=/v1/v1/")
    assert upstream.requests[0].target == "/anthropic/v1/models?next=/v1/v1/"


def test_a_known_source_that_is_off_names_the_command(direct):
    assert "seekproxy config add openrouter" in direct.get("/openrouter/models").text
