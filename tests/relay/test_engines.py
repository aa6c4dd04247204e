"""Each engine against its stand-in, and against recorded replies."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.harness import shared
from tests.relay.fake_web import ENGINE_KEY, SEARXNG, keyed, named
from tests.simulator import Raw
from tests.simulator.web_apis import ENGINE_HOSTS, FAILURES, engine_of

BOTH = [
    (keyed("deepseek"), "api.deepseek.com", 1),
    (keyed("ollama"), "ollama.com", 0),
    (named("ollama", "http://localhost:11434"), "localhost:11434", 0),
    (keyed("tavily"), "api.tavily.com", 1),
    (named("tavily"), "api.tavily.com", 0),
    (keyed("exa"), "api.exa.ai", 1),
    (named("exa"), "mcp.exa.ai", 0),
    (keyed("exa", "https://mcp.exa.ai/mcp"), "mcp.exa.ai", 1),
    (keyed("parallel"), "api.parallel.ai", 1),
    (named("parallel"), "search.parallel.ai", 0),
]
SEARCHERS = [*BOTH, (keyed("opencode"), "opencode.ai", 1), (SEARXNG, "localhost:8888", 0)]
READERS = [*BOTH, (named("jina"), "r.jina.ai", 0), (keyed("jina"), "r.jina.ai", 1)]


def check_request(web, choice, host):
    (sent,) = web.requests
    assert (sent.host, sent.key) == (host, ENGINE_KEY if choice.api_key_env else "")
    assert sent.headers["user-agent"] == "seekproxy" and ENGINE_KEY not in sent.target
    assert host in ENGINE_HOSTS or host.startswith("localhost")
    assert engine_of(host, sent.path)[0] == choice.name


@pytest.mark.parametrize(("choice", "host", "paid"), SEARCHERS)
def test_a_search(web, choice, host, paid):
    outcome = web.search(choice, query="天气 & c++")
    assert "A page" in outcome.text and "RELAY-RESULT for 天气 & c++" in outcome.text
    assert ("(2026-12-30)" in outcome.text) == (choice.name not in ("ollama", "tavily"))
    assert [page.url for page in outcome.pages] == ["https://example.com/found"]
    assert (outcome.engine, outcome.paid_calls, outcome.notes) == (choice.name, paid, ())
    assert web.research(choice).has_fee == bool(paid)
    check_request(web, choice, host)


@pytest.mark.parametrize(("choice", "host", "paid"), READERS)
def test_a_page_is_read_to_its_end(web, choice, host, paid):
    web.page = "Filler goes on. " * 5000 + "The zebra is here."
    outcome = web.read(choice, query="zebra")
    assert "The zebra is here." in outcome.text
    assert (outcome.engine, outcome.paid_calls) == (choice.name, paid)
    check_request(web, choice, host)


@pytest.mark.parametrize(("choice", "host", "paid"), SEARCHERS)
def test_nothing_found_is_an_answer(web, choice, host, paid):
    web.hits = []
    outcome = web.search(choice, "free")
    assert (outcome.failure, web.asked) == ("no_results", [choice.name])
    assert outcome.paid_calls == (0 if choice.name == "deepseek" else paid)


@pytest.mark.parametrize("choice", [choice for choice, *_ in SEARCHERS])
@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"[]", b"{}", b'{"results":null}', b'{"results":{}}', b'{"error":"x"}']
)
def test_a_200_of_another_shape_is_not_taken_for_nothing_found(web, choice, body):
    web.replies[choice.name] = Raw([body])
    outcome = web.search(choice)
    assert outcome.failure == "unavailable" and outcome.notes[0].startswith(choice.name)


def test_a_hit_may_lack_everything_but_its_url(web):
    odd = [{"url": "https://a.example", "time": {"published": 1e30}}, {"title": 5}, {"url": None}]
    web.replies["opencode"] = Raw.json({"results": odd})
    assert [page.url for page in web.search(keyed("opencode")).pages] == ["https://a.example"]


@pytest.mark.parametrize(
    ("choice", "path"),
    [
        (keyed("deepseek", "https://a.example/x/v1"), "/x/v1/tools/search"),
        (keyed("opencode", "https://opencode.ai/zen/go/v1"), "/console/api/websearch"),
        (keyed("tavily", "https://a.example/search/"), "/search"),
        (keyed("exa", "https://a.example"), "/search"),
        (keyed("parallel", "https://a.example/v1"), "/v1/search"),
        (named("exa", "https://a.example/mcp"), "/mcp"),
        (named("ollama", "http://localhost:11434/v1"), "/api/experimental/web_search"),
        (named("searxng", "https://a.example/searx/search"), "/searx/search"),
    ],
)
def test_a_base_url_may_be_pasted_with_its_path(web, choice, path):
    assert web.search(choice).failure is None
    assert (web.requests[0].path, web.asked) == (path, [choice.name])


def test_searxng_takes_no_command_from_a_query(web):
    outcome = web.search(SEARXNG, query="!!g css :hover <3 !important a:b")
    assert 'for "!!g" css ":hover" "<3" "!important" a:b' in outcome.text


def test_searxng_without_json_gets_the_line_that_switches_it_on(web):
    web.replies["searxng"] = FAILURES["searxng"]["json_off"]
    reason = web.search(SEARXNG).unavailable
    assert "formats: [html, json]" in reason and "doctype" not in reason


def test_parallel_keeps_one_session(web):
    web.search("parallel"), web.read("parallel")
    assert len({sent.json["params"]["arguments"]["session_id"] for sent in web.requests}) == 1


@pytest.mark.parametrize(
    ("choice", "allowing", "blocking"),
    [
        (named("tavily"), "include_domains", "exclude_domains"),
        (keyed("parallel"), "include_domains", "exclude_domains"),
        (named("exa"), "includeDomains", "excludeDomains"),
        (keyed("exa"), "includeDomains", "excludeDomains"),
    ],
)
def test_the_engine_gets_the_domain_lists(web, choice, allowing, blocking):
    assert web.search(choice, allowed_domains=("example.com",)).pages
    assert web.search(choice, blocked=("HTTPS://Bad.Example/", "example.com/part")).pages
    assert f'"{allowing}":["example.com"]'.encode() in web.requests[0].body
    assert f'"{blocking}":["bad.example"]'.encode() in web.requests[1].body


@pytest.mark.parametrize("path", shared("samples/tavily-search*.json"))
def test_tavilys_recorded_replies(web, path):
    response = json.loads(path.read_text())["response"]
    web.replies["tavily"] = Raw.json(response)
    assert [p.url for p in web.search("tavily").pages] == [r["url"] for r in response["results"]]


@pytest.mark.parametrize("path", shared("samples/searxng-cases.json"))
def test_searxngs_recorded_replies(web, path):
    for case in json.loads(path.read_text()):
        web.now += 1000
        web.replies["searxng"] = Raw([case["body"].encode()], case["status"])
        outcome = web.search(SEARXNG)
        if case["status"] != 200:
            assert outcome.failure in ("unavailable", "invalid_arguments")
        elif (body := json.loads(case["body"]))["results"]:
            assert len(outcome.pages) == len(body["results"])
        else:
            assert outcome.failure == (
                "unavailable" if body["unresponsive_engines"] else "no_results"
            )
    assert parse_qs(urlsplit(web.requests[0].target).query) == {"q": ["q"], "format": ["json"]}
