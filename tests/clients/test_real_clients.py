"""pi, opencode, Codex and Claude Code, with stock settings, against the simulator."""

import json

import pytest

from tests.simulator import Call, Raw, Reply, Say, Think, open_page, search

QUIET_PI = {"PI_OFFLINE": 1, "PI_TELEMETRY": 0, "PI_SKIP_VERSION_CHECK": 1}
QUIET_OPENCODE = {
    f"OPENCODE_DISABLE_{what}": 1
    for what in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
}
CLAUDE = {
    "ANTHROPIC_BASE_URL": "https://api.deepseek.com/anthropic",
    "ANTHROPIC_AUTH_TOKEN": "sk-claude-code",
    "ANTHROPIC_MODEL": "deepseek-flash",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL": "deepseek-flash",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
    "DISABLE_AUTOUPDATER": 1,
    "DISABLE_TELEMETRY": 1,
}
CODEX_CONFIG = """
model = "deepseek-flash"
model_provider = "deepseek"
check_for_update_on_startup = false
model_catalog_json = "{catalog}"
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.deepseek]
name = "DeepSeek"
base_url = "https://api.deepseek.com/"
wire_api = "responses"
env_key = "DEEPSEEK_API_KEY"
supports_websockets = true
"""
# Codex makes apply_patch a custom tool only for a model whose catalogue entry says so.
CODEX_MODEL = {
    "slug": "deepseek-flash",
    "display_name": "deepseek-flash",
    "supported_reasoning_levels": [],
    "shell_type": "shell_command",
    "visibility": "list",
    "supported_in_api": True,
    "priority": 1,
    "base_instructions": "You are a coding agent.",
    "support_verbosity": False,
    "apply_patch_tool_type": "freeform",
    "truncation_policy": {"mode": "tokens", "limit": 10000},
    "supports_parallel_tool_calls": True,
    "experimental_supported_tools": [],
}

URL = "https://a.example/page"
ECHO = {"command": "echo TOOL-$((40+2))", "description": "Say it"}
CHAIN = ["THINK1", "[search: 北京天气 | weather]", f"[open_page: {URL}]", "THINK2"]
ANSWER = "FINAL: it is 3°C."
FINAL = Reply(Think("THINK3"), Say(ANSWER))


def research(*calls):
    web = search("北京天气", "weather"), open_page(URL)
    cited = Say("Checking.", (("PAGE-TITLE", URL),))
    return Reply(Think("THINK1"), *web, Think("THINK2"), cited, *calls)


def is_main(request):
    """Clients also ask for titles and the like, without tools of their own."""
    return len(request.json.get("tools") or ()) > 2


def play(upstream, *replies):
    queue = list(replies)
    upstream.respond = lambda sent: queue.pop(0) if is_main(sent) else Reply(Say("A title"))


def main_requests(upstream):
    assert {sent.status for sent in upstream.requests} == {200}
    return [sent.body.decode() for sent in upstream.requests if is_main(sent)]


def assert_in_order(text, *parts):
    position = 0
    for part in parts:
        assert part in text[position:], f"{part} is missing or out of order in:\n{text}"
        position = text.index(part, position)


def assert_tool_loop(upstream, results="NATIVE-RESULT"):
    second = main_requests(upstream)[1]
    assert "TOOL-42" in second and results in second
    assert "[source:" not in second


def events(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def pi(client, model, *more):
    done = client("pi", "--model", model, "--thinking", "high", "--mode", "json", *more, **QUIET_PI)
    ended = [event["message"] for event in events(done) if event["type"] == "message_end"]
    blocks = [b for message in ended if message["role"] == "assistant" for b in message["content"]]
    return "".join(b.get("thinking") or b.get("text") or f"<{b['name']}>" for b in blocks), done


def opencode(client, model):
    return client("opencode", "run", "--pure", "--thinking", "-m", model, "q", **QUIET_OPENCODE)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    "model",
    [
        "deepseek/deepseek-flash",
        "deepseek/deepseek-v4-pro",
        "responses/deepseek-flash",
        "messages/deepseek-flash",
    ],
)
def test_pi(client, upstream, tmp_path, model):
    common = {"apiKey": "sk-pi", "models": [{"id": "deepseek-flash", "reasoning": True}]}
    base = "https://api.deepseek.com"
    providers = {
        "responses": {"baseUrl": base, "api": "openai-responses", **common},
        "messages": {"baseUrl": f"{base}/anthropic", "api": "anthropic-messages", **common},
    }
    write(tmp_path / ".pi/agent/models.json", json.dumps({"providers": providers}))
    find = Call("find" if "pro" in model else "client_find", {"pattern": "*.none"})
    play(upstream, research(Call("bash", ECHO), find), FINAL, Reply(Say("AGAIN")))
    tools = "--tools", "read,bash,find"

    shown, done = pi(client, model, *tools, "-p", "q")
    assert_in_order(shown, *CHAIN, "<bash><find>", ANSWER)
    assert "2 requests (2 offered" in done.stderr and "), 1 search, 1 page read" in done.stderr
    assert_tool_loop(upstream)

    assert pi(client, model, *tools, "-c", "-p", "more")[0] == "AGAIN"
    assert f"[open_page: {URL}]" in main_requests(upstream)[2]


@pytest.mark.parametrize("model", ["deepseek/deepseek-flash", "deepseek/deepseek-v4-pro"])
def test_opencode(client, upstream, model):
    play(upstream, research(Call("bash", ECHO)), FINAL)
    assert_in_order(opencode(client, model).stdout, *CHAIN, "[source: PAGE-TITLE", ANSWER)
    assert_tool_loop(upstream)


def claude(client):
    arguments = "--output-format", "stream-json", "--verbose", "--allowedTools", "Bash", "-p", "q"
    replies = [
        e["message"]
        for e in events(client("claude", *arguments, **CLAUDE))
        if e["type"] == "assistant"
    ]
    return "".join(b.get("thinking") or b.get("text") or "" for m in replies for b in m["content"])


def test_claude_code(client, upstream):
    play(upstream, research(Call("Bash", ECHO)), FINAL)
    assert_in_order(claude(client), *CHAIN, ANSWER)
    assert_tool_loop(upstream)


@pytest.fixture
def codex(client, tmp_path):
    catalog = tmp_path / "catalog.json"
    write(catalog, json.dumps({"models": [CODEX_MODEL]}))
    write(tmp_path / ".codex/config.toml", CODEX_CONFIG.format(catalog=catalog))
    options = "--skip-git-repo-check", "--json", "--sandbox", "danger-full-access"
    return lambda *arguments: client("codex", "exec", *options, *arguments)


def test_codex_searches_patches_calls_a_namespaced_tool_and_goes_on(codex, upstream, tmp_path):
    patch = "*** Begin Patch\n*** Add File: weather.txt\n+3°C\n*** End Patch\n"
    calls = Call("apply_patch", {"input": patch}), Call("goals__get_goal")
    play(upstream, research(*calls), FINAL, Reply(Say("AGAIN")))

    items = [e["item"] for e in events(codex("q")) if e["type"] == "item.completed"]
    rows = [str(item["action"]) for item in items if item["type"] == "web_search"]
    assert len(rows) == 2 and "北京天气" in rows[0] and URL in rows[1]
    assert items[-1]["text"] == ANSWER
    assert (tmp_path / "weather.txt").read_text() == "3°C\n"
    goal = json.loads(main_requests(upstream)[1])["input"][-1]
    assert goal["call_id"] == calls[1].id and "goal" in json.loads(goal["output"])

    assert "AGAIN" in codex("resume", "--last", "more").stdout
    assert len(main_requests(upstream)) == 3


@pytest.mark.parametrize("name", ["pi", "opencode"])
def test_the_relay_on_opencode_go(client, upstream, tmp_path, key, name):
    config = {"channels": [{"source": "opencode-go", "search": "relay"}]}
    write(tmp_path / ".config/seekproxy/config.json", json.dumps(config))
    play(
        upstream,
        Reply(Think("THINK1"), Call("web_search", {"query": "北京天气"})),
        Reply(Think("THINK2"), Call("bash", ECHO)),
        FINAL,
    )
    model = "opencode-go/deepseek-v4.1-flash"
    done = opencode(client, model) if name == "opencode" else pi(client, model, "-p", "q")[1]
    assert_in_order(done.stdout, "[search: 北京天气]", ANSWER)
    assert "1 paid call" in done.stderr
    last = main_requests(upstream)[2]
    assert "TOOL-42" in last and "RELAY-RESULT" in last
    assert {sent.key for sent in upstream.web_requests} == {key}
    assert {sent.key for sent in upstream.requests} == {f"{key}-opencode"}


@pytest.mark.parametrize("name", ["pi", "opencode", "claude", "codex"])
def test_a_refused_patch_costs_nothing(client, codex, upstream, name):
    refusal = Raw.error(400, "no such tool")
    upstream.refuses = lambda sent: b"deepseek_web_search" in sent.body and refusal
    upstream.respond = lambda sent: FINAL
    shown = {
        "pi": lambda: pi(client, "deepseek/deepseek-flash", "-p", "q")[0],
        "opencode": lambda: opencode(client, "deepseek/deepseek-flash").stdout,
        "claude": lambda: claude(client),
        "codex": lambda: codex("q").stdout,
    }[name]()
    assert_in_order(shown, "[search unavailable: no such tool]", ANSWER)


def test_node_without_our_certificate_gets_one_message_that_names_the_fix(client, tmp_path):
    script = "for (const _ of [1, 2]) await fetch('https://api.deepseek.com/').catch(() => {})"
    done = client("env", "-u", "NODE_EXTRA_CA_CERTS", "node", "--input-type=module", "-e", script)
    assert "rejected our certificate for api.deepseek.com" in done.stderr
    (log,) = tmp_path.glob(".local/state/seekproxy/log/*.log")
    assert log.read_text().count("NODE_EXTRA_CA_CERTS") == 1
