"""qwen-code, and the clients that leave a daemon or name a proxy of their own."""

import json
from contextlib import suppress

import psutil
import pytest

from tests.clients.conftest import MODULES
from tests.clients.test_real_clients import ANSWER, CLAUDE, URL, is_main, write
from tests.harness import eventually
from tests.simulator import Reply, Say, Think, search

SEARCHED = Reply(Think("THINK1"), search("北京天气"), Say(ANSWER, (("PAGE-TITLE", URL),)))


def program(pattern):
    return next(MODULES.glob(pattern), None) or pytest.skip(f"{pattern} is not installed")


@pytest.fixture(autouse=True)
def scripted(upstream, user, tmp_path):
    """Every question is answered after a search, and no daemon outlives the test."""
    upstream.respond = lambda sent: SEARCHED if is_main(sent) else Reply(Say("A title"))
    user["TMPDIR"] = str(tmp_path)
    yield
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(tmp_path):
                process.kill()


def searches(tmp_path):
    logs = tmp_path.glob(".local/state/seekproxy/log/*.log")
    return sum(log.read_text().count("[search: 北京天气]") for log in logs)


def test_qwen_prints_the_answer_after_a_search(client, key, tmp_path):
    variables = {
        "OPENAI_API_KEY": key,
        "OPENAI_BASE_URL": "https://api.deepseek.com",
        "OPENAI_MODEL": "deepseek-flash",
    }
    done = client(program(".bin/qwen"), "--auth-type", "openai", "-p", "q", **variables)
    assert ANSWER in done.stdout and searches(tmp_path)


def test_cline_searches_twice_though_its_daemon_keeps_the_first_proxy(client, tmp_path):
    cline = program("@cline/cli-*/bin/cline")
    for count, said in enumerate(("stays for cline", "earlier run's proxy serves cline"), 1):
        options = "--auto-approve", "false", "-P", "deepseek", "-m", "deepseek-flash"
        done = client(cline, *options, "what is the weather?")
        assert ANSWER in done.stdout
        assert searches(tmp_path) >= count and said in done.stderr


def test_claude_code_in_the_background_searches_after_run_has_returned(client, tmp_path):
    trusted = {str(tmp_path): {"hasTrustDialogAccepted": True}}
    state = {"hasCompletedOnboarding": True, "projects": trusted}
    write(tmp_path / ".claude.json", json.dumps(state))
    done = client("claude", "--bg", "what is the weather?", **CLAUDE)
    assert "the proxy stays for" in done.stderr
    eventually(lambda: searches(tmp_path), 60)


def test_claude_code_searches_through_the_proxy_in_its_settings(client, user, upstream, tmp_path):
    proxies = {name: user.pop(name) for name in ("HTTPS_PROXY", "HTTP_PROXY")}
    roots = {"NODE_EXTRA_CA_CERTS": user.pop("SSL_CERT_FILE")}
    write(tmp_path / ".claude/settings.json", json.dumps({"env": proxies | roots}))
    # The host is known to the simulator alone, so nothing could reach it in another way.
    channel = {"source": "deepseek", "baseUrl": "https://gateway.example", "search": "web_search"}
    write(tmp_path / ".config/seekproxy/config.json", json.dumps({"channels": [channel]}))
    variables = CLAUDE | {"ANTHROPIC_BASE_URL": "https://gateway.example/anthropic"}
    done = client("claude", "-p", "q", **variables)
    assert ANSWER in done.stdout and "1 search" in done.stderr
    assert "gateway.example:443" in {tunnel.target for tunnel in upstream.tunnels}
