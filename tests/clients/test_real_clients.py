"""pi, opencode, Codex and Claude Code, with stock settings, against the simulator."""

import json
from types import SimpleNamespace

import pytest

from tests.sdks import FLASH, PRO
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
model = "{model}"
model_context_window = 272000
model_provider = "deepseek"
check_for_update_on_startup = false
model_catalog_json = "{catalog}"
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.deepseek]
name = "DeepSeek"
base_url = "{base}"
wire_api = "responses"
env_key = "DEEPSEEK_API_KEY"
supports_websockets = true
"""
# Codex makes apply_patch a custom tool only for a model whose catalogue entry says so.
CODEX_MODEL = {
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
AGAIN = Reply(Say("AGAIN"))

both_models = pytest.mark.parametrize("model", [FLASH, PRO])


def research(*calls):
    web = search("北京天气", "weather", found=[("PAGE-TITLE", URL)]), open_page(URL)
    cited = Say("Checking.", (("PAGE-TITLE", URL),))
    return Reply(Think("THINK1"), *web, Think("THINK2"), cited, *calls)


def shell_call(client):
    if client == "codex":
        return Call("exec_command", {"cmd": ECHO["command"]})
    return Call("Bash" if client == "claude" else "bash", ECHO)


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


def assert_two_turns(upstream):
    """No request was refused, so each searched at the first try."""
    _, after_the_call, next_turn = main_requests(upstream)
    assert "TOOL-42" in after_the_call and "NATIVE-RESULT" in after_the_call
    assert "TOOL-42" in next_turn and "[source:" not in after_the_call + next_turn


def configure(home, **config):
    write(home / ".config/seekproxy/config.json", json.dumps(config))


def events(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def pi(client, model, *more):
    done = client("pi", "--model", model, "--thinking", "high", "--mode", "json", *more, **QUIET_PI)
    ended = [event["message"] for event in events(done) if event["type"] == "message_end"]
    blocks = [b for message in ended if message["role"] == "assistant" for b in message["content"]]
    return "".join(b.get("thinking") or b.get("text") or f"<{b['name']}>" for b in blocks), done


def opencode(client, model, *more):
    return client(
        "opencode", "run", "--pure", "--thinking", "-m", model, *more, "q", **QUIET_OPENCODE
    )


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
    find = Call("client_find" if "responses" in model else "find", {"pattern": "*.none"})
    play(upstream, research(Call("bash", ECHO), find), FINAL, AGAIN)
    tools = "--tools", "read,bash,find"

    shown, done = pi(client, model, *tools, "-p", "q")
    assert_in_order(shown, *CHAIN, "<bash><find>", ANSWER)
    assert "2 requests (2 offered search, 1 searched), 1 search, 1 page read" in done.stderr
    assert pi(client, model, *tools, "-c", "-p", "more")[0] == "AGAIN"
    assert_two_turns(upstream)


@pytest.mark.parametrize("model", ["deepseek/deepseek-flash", "deepseek/deepseek-v4-pro"])
def test_opencode(client, upstream, model):
    play(upstream, research(Call("bash", ECHO)), FINAL, AGAIN)
    shown = opencode(client, model).stdout
    assert_in_order(shown, *CHAIN, ANSWER)
    assert f"[source: PAGE-TITLE | {URL}]" in shown
    assert "AGAIN" in opencode(client, model, "--continue").stdout
    assert_two_turns(upstream)


def claude(client, *more, **variables):
    arguments = "--output-format", "stream-json", "--verbose", "--allowedTools", "Bash,WebSearch"
    done = client("claude", *arguments, *more, "-p", "q", **CLAUDE | variables)
    replies = [event["message"] for event in events(done) if event["type"] == "assistant"]
    return "".join(b.get("thinking") or b.get("text") or "" for m in replies for b in m["content"])


@both_models
def test_claude_code(client, upstream, model):
    play(upstream, research(Call("Bash", ECHO)), FINAL, AGAIN)
    assert_in_order(claude(client, ANTHROPIC_MODEL=model), *CHAIN, ANSWER)
    assert claude(client, "--continue", ANTHROPIC_MODEL=model) == "AGAIN"
    assert_two_turns(upstream)


@pytest.fixture
def codex(client, tmp_path):
    def run(*arguments, model="deepseek-flash", base="https://api.deepseek.com/"):
        catalog = tmp_path / "catalog.json"
        write(catalog, json.dumps({"models": [CODEX_MODEL | {"slug": model}]}))
        config = CODEX_CONFIG.format(catalog=catalog, model=model, base=base)
        write(tmp_path / ".codex/config.toml", config)
        options = "--skip-git-repo-check", "--json", "--sandbox", "danger-full-access"
        done = client("codex", "exec", *options, *arguments)
        items = [event["item"] for event in events(done) if event["type"] == "item.completed"]
        rows = [str(item["action"]) for item in items if item["type"] == "web_search"]
        return SimpleNamespace(stdout=done.stdout, rows=rows, answer=items[-1].get("text"))

    return run


def test_codex_searches_patches_calls_a_namespaced_tool_and_goes_on(codex, upstream, tmp_path):
    patch = "*** Begin Patch\n*** Add File: weather.txt\n+3°C\n*** End Patch\n"
    calls = Call("apply_patch", {"input": patch}), Call("goals__get_goal")
    play(upstream, research(*calls), FINAL, AGAIN)

    done = codex("q")
    assert len(done.rows) == 2 and "北京天气" in done.rows[0] and URL in done.rows[1]
    assert done.answer == ANSWER
    assert (tmp_path / "weather.txt").read_text() == "3°C\n"
    goal = json.loads(main_requests(upstream)[1])["input"][-1]
    assert goal["call_id"] == calls[1].id and "goal" in json.loads(goal["output"])

    assert codex("resume", "--last", "more").answer == "AGAIN"
    assert len(main_requests(upstream)) == 3


def test_codex_on_pro(codex, upstream):
    play(upstream, research(shell_call("codex")), FINAL, AGAIN)
    done = codex("q", model=PRO)
    assert (len(done.rows), done.answer) == (2, ANSWER)
    assert codex("resume", "--last", "more", model=PRO).answer == "AGAIN"
    assert len(main_requests(upstream)) == 3


def test_codex_shows_the_list_of_sources(codex, upstream, tmp_path):
    configure(tmp_path, defaults={"sources": "answer"})
    play(upstream, Reply(*research().steps, search("more"), Say(ANSWER)))
    assert codex("q").answer == f"{ANSWER}\n\nSources:\n- [PAGE-TITLE]({URL})"


@pytest.mark.parametrize("name", ["pi", "opencode", "claude", "codex"])
def test_an_engine_gives_search_on_a_gateway_that_has_none(client, codex, upstream, name):
    upstream.honours = lambda form, body: None
    play(
        upstream,
        Reply(Think("THINK1"), Call("web_search", {"query": "北京天气"})),
        Reply(Think("THINK2"), shell_call(name)),
        FINAL,
        AGAIN,
    )
    client.options = "--engine", "free"
    model, zen = "deepseek-v4.1-flash", "https://opencode.ai/inference"
    on_zen = {"ANTHROPIC_BASE_URL": f"{zen}/anthropic", "ANTHROPIC_MODEL": model}
    ask, resume = {
        "pi": (lambda *more: pi(client, f"opencode-go/{model}", *more, "-p", "q")[0], ["-c"]),
        "opencode": (lambda *more: opencode(client, f"opencode-go/{model}", *more).stdout, ["-c"]),
        "claude": (lambda *more: claude(client, *more, **on_zen), ["-c"]),
        "codex": (
            lambda *more: codex(*more, "q", model=model, base=f"{zen}/openai/v1").stdout,
            ["resume", "--last"],
        ),
    }[name]
    assert_in_order(ask(), '"web_search"' if name == "codex" else "[search: ", "北京天气", ANSWER)
    assert "AGAIN" in ask(*resume)
    _, _, after_the_call, next_turn = main_requests(upstream)
    assert "TOOL-42" in after_the_call and "RELAY-RESULT" in after_the_call
    assert "TOOL-42" in next_turn and "web_search_call" not in after_the_call + next_turn
    assert [(sent.host, sent.key) for sent in upstream.web_requests] == [("api.tavily.com", "")]


def test_claude_codes_web_search_is_answered_by_the_engine(client, upstream):
    play(upstream, Reply(Think("."), Call("WebSearch", {"query": "北京天气"})), FINAL)
    client.options = "--engine", "free"
    zen = "https://opencode.ai/inference/anthropic"
    assert ANSWER in claude(client, ANTHROPIC_BASE_URL=zen, ANTHROPIC_MODEL=PRO)
    _, with_results = main_requests(upstream)
    assert "RELAY-RESULT for 北京天气" in with_results and "example.com/found" in with_results
    assert not any(b"Perform a web search" in sent.body for sent in upstream.requests)


def test_a_relay_of_version_1_still_uses_deepseeks_engine(client, upstream, tmp_path, key):
    configure(tmp_path, channels=[{"source": "opencode-go", "search": "relay"}])
    play(upstream, Reply(Think("THINK1"), Call("web_search", {"query": "北京天气"})), FINAL)
    shown, done = pi(client, "opencode-go/deepseek-v4.1-flash", "-p", "q")
    assert_in_order(shown, "[search: 北京天气]", ANSWER)
    assert "1 paid call" in done.stderr
    assert {sent.key for sent in upstream.web_requests} == {key}
    assert {sent.key for sent in upstream.requests} == {f"{key}-opencode"}


@pytest.mark.parametrize("name", ["pi", "opencode", "codex"])
@pytest.mark.parametrize("usage", ["context", "billed"])
def test_ten_steps_cause_no_compaction(client, codex, upstream, tmp_path, name, usage):
    """With the billed figures they do, which shows that this test would notice."""
    configure(tmp_path, defaults={"usage": usage})
    steps = [step for n in range(9) for step in (Think("."), search(f"q{n}"))]
    # pi compacts only a conversation that has enough in it to leave something out.
    words = Say("Many words. " * 10_000)
    shell = shell_call(name)
    long_replies = [Reply(*steps, words, *call, context=120_000) for call in ([shell], [])]
    play(upstream, *long_replies, FINAL)
    {
        "pi": lambda: pi(client, "deepseek/deepseek-flash", "-p", "q"),
        "opencode": lambda: opencode(client, "deepseek/deepseek-flash"),
        "codex": lambda: codex("q"),
    }[name]()
    others = [sent for sent in upstream.requests if not is_main(sent)]
    assert any(b"Many words." in sent.body for sent in others) == (usage == "billed")


@pytest.mark.parametrize("name", ["pi", "opencode", "claude", "codex"])
def test_a_refused_patch_costs_nothing(client, codex, upstream, name):
    refusal, ours = Raw.error(400, "no such tool"), (b"deepseek_web_search", b"web_search_2025")
    upstream.refuses = lambda sent: any(tool in sent.body for tool in ours) and refusal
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
